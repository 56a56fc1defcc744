"""The colours of figures and of the page. The first six are Okabe and Ito's, which suit colour-blind readers."""

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255", "#999933", "#222222"]
GREY = "#8a94a0"
