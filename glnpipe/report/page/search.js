// A search's plots. Its trials come best first, and each axis gives every trial a place from 0 to 1, or null.

// Trials without a score are drawn in strips beyond the low end of the score's axis.
const UNSCORED = {
  pruned: { color: data.grey, symbol: "triangle-down" },
  failed: { color: "#b3261e", symbol: "x" },
  unfinished: { color: data.grey, symbol: "circle-open" },
};
const STRIP = 0.12;

function tickAxis({ name, ticks }, length) {
  const shown = ticks.filter((_, index) => index % Math.ceil((ticks.length * 42) / length) === 0);
  const ticktext = shown.map(([, text]) => clipped(text, length / shown.length));
  return { name, tickvals: shown.map(([place]) => place), ticktext, tickangle: 0, range: [-0.06, 1.06] };
}

// The axis with a strip for each state of the trials that have no place on it.
function withStrips(axis, trials, step = STRIP) {
  const states = Object.keys(UNSCORED).filter((state) => trials.some((trial) => trial.state === state));
  const strips = new Map(states.map((state, index) => [state, -step * (index + 1)]));
  const places = axis.places.map((place, index) => place ?? strips.get(trials[index]?.state) ?? null);
  return { ...axis, places, ticks: [...[...strips].map(([state, place]) => [place, state]).reverse(), ...axis.ticks], low: -step * states.length };
}

function points(trials, indices, x, y, more) {
  const shown = indices.filter((index) => x[index] !== null && y[index] !== null);
  const hovertext = shown.map((index) => trials[index].hover.map((line) => wrapped(line, 280)).join("<br>"));
  const customdata = shown.map((index) => trials[index].run);
  return { x: shown.map((i) => x[i]), y: shown.map((i) => y[i]), mode: "markers", hovertext, hoverinfo: "text", customdata, ...more };
}

// One trace for each state, and the best trial on top.
function trialTraces(trials, x, y, showlegend) {
  const inState = (state) => [...trials.keys()].filter((index) => trials[index].state === state);
  const [size, opacity] = trials.length > 200 ? [5, 0.5] : [8, 0.75];
  const markers = { complete: { color: BLUE, opacity }, ...UNSCORED };
  return [
    ...Object.entries(markers).map(([name, marker]) => points(trials, inState(name), x, y, { name, showlegend, marker: { size, ...marker } })),
    points(trials, inState("complete").slice(0, 1), x, y, { name: "best", showlegend, marker: { color: ORANGE, size: 14, symbol: "star" } }),
  ].filter((trace) => trace.x.length);
}

function scorePlot(id, title, { trials, objectives }, axis, { under = [], over = [], showlegend = false } = {}) {
  const score = withStrips(objectives[0], trials);
  const y = { name: score.name, tickvals: score.ticks.map(([place]) => place), ticktext: score.ticks.map(([, text]) => text), range: [score.low - 0.07, 1.07] };
  const shapes = score.low ? [{ type: "rect", xref: "paper", x0: 0, x1: 1, y0: y.range[0], y1: -STRIP / 2, fillcolor: "#f4f6f8", line: { width: 0 }, layer: "below" }] : [];
  const traces = [...under, ...trialTraces(trials, axis.places, score.places, showlegend), ...over];
  return { id, make: (width) => ({ title, traces, x: tickAxis(axis, width - 90), y, layout: { shapes } }) };
}

function historyPlot(search) {
  const { trials, numbers, objectives: [score] } = search;
  const records = []; // the trials that no earlier one beats
  trials.forEach((trial, index) => {
    if (trial.state === "complete" && records.every((better) => trial.number < trials[better].number)) records.unshift(index);
  });
  const x = [...records.map((index) => numbers.places[index]), Math.max(...numbers.places)];
  const y = [...records, 0].map((index) => score.places[index]);
  const best = { name: "best so far", x, y, mode: "lines", line: { color: ORANGE, shape: "hv", width: 1.5 }, hoverinfo: "skip" };
  return scorePlot("history", `Validation ${score.key} by trial`, search, numbers, { under: [best], showlegend: true });
}

function paretoPlot(search) {
  const { trials, front, objectives: [first, second] } = search;
  const style = { name: "Pareto front", mode: "lines+markers", line: { color: ORANGE, width: 1.5 }, marker: { size: 9 } };
  const over = [points(trials, front, second.places, first.places, style)];
  const scored = { ...search, trials: trials.filter((trial) => trial.state === "complete") };
  return scorePlot("pareto", `Validation ${first.key} against ${second.key}`, scored, second, { over, showlegend: true });
}

function importancePlot({ importance, objectives: [score] }) {
  const make = (width) => ({
    title: `Importance of each parameter for ${score.key}`,
    traces: [{
      type: "bar", orientation: "h", x: importance.map(([, share]) => share), text: importance.map(([, , text]) => `${text}%`),
      width: 0.6, marker: { color: BLUE }, textposition: "outside", cliponaxis: false, hoverinfo: "skip",
    }],
    x: { name: "Share", showticklabels: false, showgrid: false, range: [0, 1.25 * importance[0][1]] },
    y: { tickvals: [...importance.keys()], ticktext: importance.map(([key]) => `${clipped(key, width / 2.5)} `), autorange: "reversed", showgrid: false },
    height: Math.max(300, 22 * importance.length),
  });
  return { id: "importance", make };
}

// The axes lie one above the other, which leaves room for their names at any width. A trial that does not use a
// parameter passes through a place of its own, so that its line stays whole.
function parallelPlot({ trials, parameters, objectives }) {
  const make = (width) => {
    const step = Math.max(0.08, 62 / (width - 160));
    const unused = (axis) => ({ ...axis, places: axis.places.map((place) => place ?? -step), ticks: [[-step, "unused"], ...axis.ticks], low: -step });
    const scores = objectives.toReversed().map((axis) => withStrips(axis, trials, step));
    const axes = [...parameters.map((axis) => (axis.places.includes(null) ? unused(axis) : { ...axis, low: 0 })), ...scores];
    const low = Math.min(...axes.map((axis) => axis.low));
    const length = (width - 60) / (1 - low);
    const bundle = (name, indices, color, more) => ({
      name, mode: "lines", hoverinfo: "skip", line: { color, width: 1, ...more },
      x: indices.flatMap((index) => [...axes.map((axis) => axis.places[index]), null]),
      y: indices.flatMap(() => [...axes.keys(), null]),
    });
    const [scored, others] = [true, false].map((is) => [...trials.keys()].filter((index) => (trials[index].state === "complete") === is));
    const [fifth, alpha] = [Math.ceil(scored.length / 5), trials.length > 200 ? "30" : "80"];
    const traces = [
      bundle("no score", others, `#b3261e${alpha}`, { dash: "dot" }),
      bundle("other trials", scored.slice(fifth), data.grey + alpha),
      bundle("best fifth", scored.slice(1, fifth), BLUE + alpha, { width: 1.5 }),
      bundle("best", scored.slice(0, 1), ORANGE, { width: 3 }),
      ...trialTraces(trials, axes.at(-1).places, trials.map(() => axes.length - 1), false),
    ].filter((trace) => trace.x.length);
    const note = (x, y, text, more) => ({ x, y, text, showarrow: false, bgcolor: "rgba(255,255,255,0.85)", borderpad: 0, ...more });
    const annotations = axes.flatMap((axis, y) => {
      const { tickvals, ticktext } = tickAxis({ ticks: axis.ticks.filter(([place]) => place >= 0) }, length);
      const ticks = [...axis.ticks.filter(([place]) => place < 0), ...tickvals.map((place, index) => [place, ticktext[index]])];
      const name = note(0, y, clipped(axis.name, width - 60), { xref: "paper", xanchor: "left", yshift: 14, font: { weight: 600, size: 12 } });
      return [name, ...ticks.map(([x, text]) => note(x, y, text, { yshift: -14 }))];
    });
    const margin = 24 / length;
    return {
      title: `Each trial's parameters and validation ${objectives[0].key}`,
      traces,
      x: { visible: false, range: [low - margin, 1 + margin] },
      y: { tickvals: [...axes.keys()], showticklabels: false, gridcolor: "#5f6b78", range: [axes.length - 0.6, -0.35] },
      height: 40 + 72 * axes.length,
      layout: { annotations },
      left: 10,
    };
  };
  return { id: "parallel", make };
}

const chosenSearch = () => data.searches.find(({ name }) => name === $("which-search")?.value) ?? data.searches[0];

function drawSearch() {
  const search = chosenSearch();
  for (const part of all("[data-search]")) part.hidden = part.dataset.search !== search.name;
  const plots = [
    search.front.length && paretoPlot(search),
    search.trials.length && historyPlot(search),
    search.importance.length && importancePlot(search),
  ];
  const slice = (axis, index) => scorePlot(`slice-${index}`, `Validation ${search.objectives[0].key} by ${axis.key}`, search, axis);
  return Promise.all([
    drawPlots($("search-plots"), plots.filter(Boolean)),
    drawPlots($("slices"), search.parameters.map(slice)),
    drawPlots($("lines"), search.parameters.length ? [parallelPlot(search)] : []),
  ]);
}

function startSearch() {
  if ($("which-search")) bindSelect($("which-search"), data.searches[0].name, drawSearch);
  return drawSearch();
}
