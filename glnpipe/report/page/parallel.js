// Parallel coordinates. The axes lie one above the other, which leaves room for their names at any width.

// A trial that does not use a parameter passes through a place of its own, so that its line stays whole.
function withUnused(axis, step) {
  if (!axis.places.includes(null)) return { ...axis, low: 0 };
  const places = axis.places.map((place) => place ?? -step);
  return { ...axis, places, ticks: [[-step, "unused"], ...axis.ticks], low: -step };
}

// Each bundle of lines is one trace, which keeps a thousand trials quick.
function parallelLines(trials, axes) {
  const bundle = (name, indices, line) => ({
    name,
    line,
    mode: "lines",
    hoverinfo: "skip",
    x: indices.flatMap((index) => [...axes.map((axis) => axis.places[index]), null]),
    y: indices.flatMap(() => [...axes.keys(), null]),
  });
  const scored = [...trials.keys()].filter((index) => trials[index].state === "complete");
  const unscored = [...trials.keys()].slice(scored.length);
  const fifth = Math.ceil(scored.length / 5);
  const alpha = trials.length > 200 ? "30" : "80";
  return [
    bundle("no score", unscored, { color: UNSCORED.failed.color + alpha, width: 1, dash: "dot" }),
    bundle("other trials", scored.slice(fifth), { color: data.grey + alpha, width: 1 }),
    bundle("best fifth", scored.slice(1, fifth), { color: BLUE + alpha, width: 1.5 }),
    bundle("best", scored.slice(0, 1), { color: ORANGE, width: 3 }),
  ].filter((trace) => trace.x.length);
}

// The name above the axis at height `y`, and its ticks below. From 0 to 1, the axis is `length` pixels long.
function parallelLabels(axis, y, length, width) {
  const note = (x, text, more) => ({
    x,
    y,
    text,
    showarrow: false,
    bgcolor: "#ffffffd9",
    borderpad: 0,
    yshift: -14,
    ...more,
  });
  const { tickvals, ticktext } = tickAxis({ ticks: axis.ticks.filter(([place]) => place >= 0) }, length);
  const above = { xref: "paper", xanchor: "left", yshift: 14, font: { weight: 600, size: 12 } };
  return [
    note(0, clipped(axis.name, width - 60), above),
    ...axis.ticks.filter(([place]) => place < 0).map(([place, text]) => note(place, text)),
    ...tickvals.map((place, index) => note(place, ticktext[index])),
  ];
}

function parallelPlot({ trials, parameters, objectives }) {
  const make = (width) => {
    const step = Math.max(0.08, 62 / (width - 160)); // leaves room for a word
    const axes = [
      ...parameters.map((axis) => withUnused(axis, step)),
      ...objectives.toReversed().map((axis) => withStrips(axis, trials, step)),
    ];
    const low = Math.min(...axes.map((axis) => axis.low));
    const length = (width - 76) / (1 - low);
    const bottom = trials.map(() => axes.length - 1);
    return {
      title: `Each trial's parameters and validation ${objectives[0].key}`,
      traces: [...parallelLines(trials, axes), ...trialTraces(trials, axes.at(-1).places, bottom, false)],
      x: { visible: false, range: [low - 24 / length, 1 + 24 / length] },
      y: { tickvals: [...axes.keys()], showticklabels: false, gridcolor: "#5f6b78", range: [axes.length - 0.6, -0.35] },
      height: 40 + 72 * axes.length,
      left: 10,
      layout: { annotations: axes.flatMap((axis, y) => parallelLabels(axis, y, length, width)) },
    };
  };
  return { id: "parallel", make };
}
