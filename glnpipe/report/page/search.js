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
  return {
    ...axis,
    places,
    ticks: [...[...strips].map(([state, place]) => [place, state]).reverse(), ...axis.ticks],
    low: -step * states.length,
  };
}

function points(trials, indices, x, y, more) {
  const shown = indices.filter((index) => x[index] !== null && y[index] !== null);
  const hovertext = shown.map((index) => trials[index].hover.map((line) => wrapped(line, 280)).join("<br>"));
  const customdata = shown.map((index) => trials[index].run);
  return {
    x: shown.map((i) => x[i]),
    y: shown.map((i) => y[i]),
    mode: "markers",
    hovertext,
    hoverinfo: "text",
    customdata,
    ...more,
  };
}

// One trace for each state, and the best trial on top.
function trialTraces(trials, x, y, showlegend) {
  const inState = (state) => [...trials.keys()].filter((index) => trials[index].state === state);
  const [size, opacity] = trials.length > 200 ? [5, 0.5] : [8, 0.75];
  const markers = { complete: { color: BLUE, opacity }, ...UNSCORED };
  return [
    ...Object.entries(markers).map(([name, marker]) =>
      points(trials, inState(name), x, y, { name, showlegend, marker: { size, ...marker } }),
    ),
    points(trials, inState("complete").slice(0, 1), x, y, {
      name: "best",
      showlegend,
      marker: { color: ORANGE, size: 14, symbol: "star" },
    }),
  ].filter((trace) => trace.x.length);
}

function scorePlot(id, title, { trials, objectives }, axis, { under = [], over = [], showlegend = false } = {}) {
  const score = withStrips(objectives[0], trials);
  const y = {
    name: score.name,
    tickvals: score.ticks.map(([place]) => place),
    ticktext: score.ticks.map(([, text]) => text),
    range: [score.low - 0.07, 1.07],
  };
  const shapes = score.low
    ? [
        {
          type: "rect",
          xref: "paper",
          x0: 0,
          x1: 1,
          y0: y.range[0],
          y1: -STRIP / 2,
          fillcolor: "#f4f6f8",
          line: { width: 0 },
          layer: "below",
        },
      ]
    : [];
  const traces = [...under, ...trialTraces(trials, axis.places, score.places, showlegend), ...over];
  return { id, make: (width) => ({ title, traces, x: tickAxis(axis, width - 90), y, layout: { shapes } }) };
}

// Trials that made the same choice are spread sideways, so that none hides another.
function slicePlot(search, index) {
  const axis = search.parameters[index];
  const spread = (trial) => 0.4 * axis.room * (((0.5 + 0.618 * trial) % 1) - 0.5);
  const places = axis.places.map((place, trial) => (place === null ? null : place + spread(trial)));
  return scorePlot(`slice-${index}`, `Validation ${search.objectives[0].key} by ${axis.key}`, search, {
    ...axis,
    places,
  });
}

function historyPlot(search) {
  const {
    trials,
    numbers,
    objectives: [score],
  } = search;
  const records = []; // the trials that no earlier one beats
  trials.forEach((trial, index) => {
    if (trial.state === "complete" && records.every((better) => trial.number < trials[better].number))
      records.unshift(index);
  });
  const x = [...records.map((index) => numbers.places[index]), Math.max(...numbers.places)];
  const y = [...records, 0].map((index) => score.places[index]);
  const best = {
    name: "best so far",
    x,
    y,
    mode: "lines",
    line: { color: ORANGE, shape: "hv", width: 1.5 },
    hoverinfo: "skip",
  };
  return scorePlot("history", `Validation ${score.key} by trial`, search, numbers, { under: [best], showlegend: true });
}

function paretoPlot(search) {
  const {
    trials,
    front,
    objectives: [first, second],
  } = search;
  const style = {
    name: "Pareto front",
    mode: "lines+markers",
    line: { color: ORANGE, width: 1.5 },
    marker: { size: 9 },
  };
  const over = [points(trials, front, second.places, first.places, style)];
  const scored = { ...search, trials: trials.filter((trial) => trial.state === "complete") };
  return scorePlot("pareto", `Validation ${first.key} against ${second.key}`, scored, second, {
    over,
    showlegend: true,
  });
}

function importancePlot({ importance, objectives: [score] }) {
  const make = (width) => ({
    title: `Importance of each parameter for ${score.key}`,
    traces: [
      {
        type: "bar",
        orientation: "h",
        x: importance.map(([, share]) => share),
        text: importance.map(([, , text]) => `${text}%`),
        width: 0.6,
        marker: { color: BLUE },
        textposition: "outside",
        cliponaxis: false,
        hoverinfo: "skip",
      },
    ],
    x: { name: "Share", showticklabels: false, showgrid: false, range: [0, 1.25 * importance[0][1]] },
    y: {
      tickvals: [...importance.keys()],
      ticktext: importance.map(([key]) => `${clipped(key, width / 2.5)} `),
      autorange: "reversed",
      showgrid: false,
    },
    height: Math.max(300, 22 * importance.length),
  });
  return { id: "importance", make };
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
  return Promise.all([
    drawPlots($("search-plots"), plots.filter(Boolean)),
    drawPlots(
      $("slices"),
      search.parameters.map((_, index) => slicePlot(search, index)),
    ),
    drawPlots($("lines"), search.parameters.length > 1 ? [parallelPlot(search)] : []),
  ]);
}

function startSearch() {
  const changed = () => {
    const best = chosenSearch().trials[0]?.run;
    if (best) remember("run", best);
    return Promise.all([drawSearch(), best && showRun(best)]);
  };
  if ($("which-search")) bindSelect($("which-search"), data.searches[0].name, changed);
  return drawSearch();
}
