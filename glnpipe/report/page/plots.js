// Drawing with Plotly. A plot is a function of its width, so that it can be fitted anew to a window or a page.

const [BLUE, ORANGE] = data.colours;
const CHARACTER = 7; // pixels, about
const makers = new WeakMap();

// Plotly reads text as HTML.
const plain = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const phases = (values) => values.map((_, index) => index + 1);

function clipped(text, pixels) {
  const length = Math.max(3, Math.floor(pixels / CHARACTER));
  const [head, tail] = [Math.ceil((length - 1) / 2), Math.floor((length - 1) / 2)];
  return plain(text.length > length ? `${text.slice(0, head)}…${text.slice(-tail)}` : text);
}

function lines(text, pixels) {
  const length = Math.floor(pixels / CHARACTER);
  if (text.length <= length) return [plain(text)];
  return text.match(new RegExp(`\\S.{0,${length - 1}}(?=\\s|$)|\\S{${length}}`, "g"))?.map(plain) ?? [];
}

const wrapped = (text, pixels) => lines(text, pixels).join("<br>");

function phaseAxis(count, width) {
  const dtick = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000].find((step) => count / step <= width / 38);
  return { name: "Phase", dtick, showgrid: false, range: [0.5, count + 0.5] };
}

// `make(width)` returns the title, the traces, the axes x and y, and optionally the height and more of the layout.
function fit(plot) {
  const width = plot.parentNode.clientWidth;
  const { title, traces, x, y, height = 300, left = 56, layout } = makers.get(plot)(width);
  const axis = ({ name = "", ...rest }, room) => ({
    title: { text: wrapped(name, room), standoff: 8, font: { size: 12 } },
    automargin: true,
    zeroline: false,
    gridcolor: "#edf0f3",
    fixedrange: matchMedia("(pointer: coarse)").matches,
    ...rest,
  });
  const heading = lines(title, (width - 70) * 0.9);
  const named = traces.filter((trace) => trace.name && trace.showlegend !== false).map((trace) => trace.name);
  const across = Math.max(1, Math.floor(width / (60 + CHARACTER * Math.max(0, ...named.map((name) => name.length)))));
  const legend = 20 * Math.ceil(named.join("<br>").split("<br>").length / across);
  const top = 24 + 18 * heading.length;
  return Plotly.react(
    plot,
    traces,
    {
      width,
      height: height + top + legend,
      margin: { t: top, r: 18, b: 48 + legend, l: left },
      font: { family: "system-ui, sans-serif", size: 11, color: "#1f2933" },
      title: {
        text: heading.join("<br>"),
        font: { size: 13, weight: 600 },
        x: 14 / width,
        y: 1 - 22 / (height + top + legend),
        xanchor: "left",
        yanchor: "bottom",
      },
      showlegend: named.length > 0,
      legend: {
        orientation: "h",
        xref: "container",
        yref: "container",
        x: 0.01,
        y: 0.005,
        yanchor: "bottom",
        maxheight: 1,
        tracegroupgap: 0,
      },
      hovermode: "closest",
      hoverlabel: { align: "left" },
      xaxis: axis(x, width - 80),
      yaxis: axis(y, height - 60),
      ...layout,
    },
    { displayModeBar: false },
  );
}

// Replace a container's plots. A point whose `customdata` is a run opens it.
function drawPlots(container, plots) {
  for (const old of all(".plot", container)) Plotly.purge(old);
  container.replaceChildren(
    ...plots.map(({ id, make }) => {
      const plot = element("div", { className: "plot", id });
      const filename = () =>
        make(1000)
          .title.replace(/[^\p{L}\p{N}=.]+/gu, "-")
          .slice(0, 120);
      const onclick = () =>
        Plotly.downloadImage(plot, {
          format: "svg",
          filename: filename(),
          width: plot.layout.width,
          height: plot.layout.height,
        });
      makers.set(plot, make);
      const save = element("button", { className: "save", title: "Save as SVG", onclick }, "SVG");
      return element("div", { className: "card" }, plot, save);
    }),
  );
  return Promise.all(
    all(".plot", container).map(async (plot) => {
      await fit(plot);
      plot.on?.("plotly_click", ({ points: [point] }) => point.customdata && openRun(point.customdata));
    }),
  );
}

function refit() {
  for (const plot of all(".plot")) if (plot.layout.width !== plot.parentNode.clientWidth) fit(plot);
}
