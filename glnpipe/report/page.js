const $ = (id) => document.getElementById(id);
const { runs, search } = JSON.parse($("data").textContent);
const [BLUE, ORANGE, GREY] = ["#0072b2", "#d55e00", "#9aa5b1"];
const SHADES = [[0, "#f7fbff"], [0.5, "#6baed6"], [1, "#08306b"]];

// Plotly reads labels as HTML.
const plain = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const percent = (value) => (value == null ? null : 100 * value);
const short = (value) => (typeof value === "number" && !Number.isInteger(value) ? +value.toPrecision(4) : value);
const count = (items, from = 0) => items.map((_, index) => index + from);

function plot(id, title, traces, x, y, more = {}) {
  const axis = ({ name, ...rest }) => ({ title: { text: name }, automargin: true, zeroline: false, ...rest });
  const layout = { title: { text: title, font: { size: 15 } }, xaxis: axis(x), yaxis: axis(y), margin: { t: 50, r: 20 } };
  return Plotly.react(id, traces, { ...layout, ...more }, { displaylogo: false, responsive: true, showSendToCloud: false });
}

// Many polylines as one trace, which keeps a thousand of them quick.
function bundle(lines, color, more = {}) {
  const [x, y] = [0, 1].map((part) => lines.flatMap((line) => [...line[part], null]));
  return { x, y, mode: "lines", line: { color, width: 1 }, hoverinfo: "skip", ...more };
}

// The table of runs

const score = (title, name) => ({ title, value: (run) => percent(run.scores[name]), digits: 1 });
const keys = [...new Set(runs.flatMap((run) => Object.keys(run.settings)))].filter((key) => key !== "split");
const columns = [
  { title: "Run", value: (run) => run.name },
  { title: "State", value: (run) => run.state },
  { title: "Split", value: (run) => run.split },
  score("Final", "final_accuracy"),
  score("Average", "average_accuracy"),
  score("BWT", "bwt"),
  score("Prequential", "prequential_accuracy"),
  { title: "Seconds", value: (run) => run.seconds, digits: 1 },
  ...keys.map((key) => ({ title: key, value: (run) => run.settings[key] })),
];
const collator = new Intl.Collator("en", { numeric: true });
const compare = (a, b) => (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b));

function sortBy(column) {
  const sign = column.cell.ariaSort === "descending" ? 1 : -1;
  for (const other of columns) other.cell.ariaSort = null;
  column.cell.ariaSort = sign > 0 ? "ascending" : "descending";
  runs.sort((p, q) => {
    const [a, b] = [column.value(p), column.value(q)];
    return a == null || b == null ? (a == null) - (b == null) : sign * compare(a, b);
  });
  $("runs").tBodies[0].replaceChildren(...runs.map((run) => run.row));
}

function drawTable() {
  const header = $("runs").tHead.insertRow();
  for (const column of columns) {
    column.cell = header.appendChild(document.createElement("th"));
    column.cell.appendChild(document.createElement("button")).textContent = column.title;
    column.cell.onclick = () => sortBy(column);
  }
  for (const run of runs) {
    run.row = Object.assign(document.createElement("tr"), { tabIndex: 0, onclick: () => choose(run) });
    run.row.onkeydown = (event) => event.key === "Enter" && choose(run);
    for (const { value, digits } of columns) {
      const shown = digits ? value(run)?.toFixed(digits) : short(value(run));
      run.row.insertCell().textContent = Array.isArray(shown) ? `[${shown}]` : (shown ?? "");
    }
  }
  sortBy(columns[3]);
}

// The chosen run

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function labelled(name, labels) {
  const tickvals = count(labels).filter((index) => index % Math.ceil(labels.length / 20) === 0);
  return { name, tickvals, ticktext: tickvals.map((index) => plain(labels[index])), showgrid: false };
}

function heatMap(id, title, z, x, y, describe, more = {}) {
  const hovertext = z.map((row, i) => row.map((value, j) => plain(describe(i, j, value))));
  const trace = { type: "heatmap", z, hovertext, hoverinfo: "text", hoverongaps: false, colorscale: SHADES };
  if (z.length <= 12 && z[0]?.length <= 12) {
    Object.assign(trace, { texttemplate: "%{text}", text: z.map((row) => row.map((value) => value?.toFixed(0) ?? "")) });
  }
  return plot(id, title, z.length ? [{ ...trace, ...more }] : [], x, { ...y, autorange: "reversed" });
}

async function choose(run) {
  const { classes, class_accuracy, labels, confusion } = await unpack(run.details);
  for (const other of runs) other.row.classList.toggle("chosen", other === run);
  $("about").textContent = [run.directory, run.error].filter(Boolean).join(": ");
  const curve = (values) => [count(values, 1), values.map(percent)];
  const line = (name, values, style) => ({ name, x: curve(values)[0], y: curve(values)[1], line: style });
  const others = runs.filter((other) => other !== run).map((other) => curve(other.accuracy));
  const traces = [
    bundle(others, "rgba(154,165,177,0.35)", { name: "other runs" }),
    line("random guess", run.chance, { color: ORANGE, dash: "dash" }),
    line("this run", run.accuracy, { color: BLUE, width: 3 }),
  ];
  const phase = { name: "Phase", dtick: Math.ceil(run.accuracy.length / 20) || 1 };
  plot("curves", "Mean accuracy on the classes seen so far", traces, phase, { name: "Accuracy (%)", range: [0, 102] });
  const byClass = class_accuracy.length ? classes.map((_, c) => class_accuracy.map((row) => row[c])) : [];
  heatMap("classes", "Accuracy by class and phase (%)", byClass, { ...phase, showgrid: false }, labelled("", classes),
    (c, t, value) => `${classes[c]}, phase ${t + 1}: ${value}%`, { x0: 1, zmin: 0, zmax: 100 });
  await heatMap("confusion", "Confusion after the last phase", confusion, labelled("Predicted", labels), labelled("True", labels),
    (i, j, value) => `${labels[i]} taken for ${labels[j]}: ${value}`);
  $("chosen").textContent = run.name;
}

// The search

function trialPoints(name, trials, x, y, more) {
  const describe = (trial) => [`trial ${trial.number}`, ...Object.entries(trial.params).map(([k, v]) => `${k}=${short(v)}`)];
  const hovertext = trials.map((trial) => describe(trial).map(plain).join("<br>"));
  return { name, x: trials.map(x), y: trials.map(y), hovertext, mode: "markers", marker: { color: BLUE }, ...more };
}

// Where each trial lies on one axis of the parallel coordinates, from 0 to 1, and the axis's ticks.
function scale(values, logarithmic) {
  const present = [...new Set(values.filter((value) => value != null))].sort(compare);
  if (typeof present[0] !== "number" || present.length === 1) {
    const place = (value) => (present.length > 1 ? present.indexOf(value) / (present.length - 1) : 0.5);
    return { places: values.map((v) => (v == null ? null : place(v))), ticks: present.map((v) => [place(v), short(v)]) };
  }
  const [to, from] = logarithmic ? [Math.log, Math.exp] : [Number, Number];
  const [low, span] = [to(present[0]), to(present.at(-1)) - to(present[0])];
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((place) => [place, +from(low + place * span).toPrecision(3)]);
  return { places: values.map((value) => (value == null ? null : (to(value) - low) / span)), ticks };
}

function drawParallel(trials, value, sign) {
  const names = [...search.parameters, search.objectives[0]];
  const best = trials.toSorted((a, b) => sign * (value(a) - value(b)));
  const axes = search.parameters.map((key) => scale(best.map((t) => t.params[key]), search.logarithmic.includes(key)));
  axes.push(scale(best.map(value)));
  const lines = best.map((_, index) => [count(axes), axes.map((axis) => axis.places[index])]);
  const top = lines.length - Math.ceil(lines.length / 5);
  const traces = [
    bundle(lines.slice(0, top), "rgba(154,165,177,0.45)", { name: "other trials" }),
    bundle(lines.slice(top), BLUE, { name: "best fifth" }),
    bundle(lines.slice(-1), ORANGE, { name: "best", line: { color: ORANGE, width: 3 } }),
  ];
  const annotations = axes.flatMap(({ ticks }, x) =>
    ticks.map(([y, text]) => ({ x, y, text: plain(text), showarrow: false, bgcolor: "rgba(255,255,255,0.85)" })));
  plot("parallel", "Parallel coordinates", traces, { ...labelled("", names), showgrid: true, gridcolor: GREY },
    { visible: false }, { annotations });
}

function drawSearch() {
  const trials = search.trials.filter((trial) => trial.state === "COMPLETE");
  const [first, second] = [0, 1].map((index) => (trial) => percent(trial.values[index]));
  const [firstName, secondName] = search.objectives.map((name) => ({ name: `${name} (%)` }));
  const sign = search.objectives[0] === "forgetting" ? -1 : 1;
  const number = (trial) => trial.number;
  let best = -Infinity;
  const record = (trial) => sign * (best = Math.max(best, sign * first(trial)));
  const history = [
    trialPoints("trial", trials, number, first),
    trialPoints("best so far", trials, number, record, { mode: "lines", line: { color: ORANGE, shape: "hv" }, hoverinfo: "skip", hovertext: null }),
  ];
  plot("history", "History, on the validation split", history, { name: "Trial" }, firstName);
  const importance = Object.entries(search.importance).sort((a, b) => a[1] - b[1]);
  const bars = { type: "bar", orientation: "h", x: importance.map((e) => e[1]), y: importance.map((e) => plain(e[0])), marker: { color: BLUE } };
  plot("importance", "Parameter importance", [bars], { name: "Share" }, {});
  drawParallel(trials, first, sign);
  if (secondName) {
    const front = search.front.map((index) => search.trials[index]);
    const traces = [
      trialPoints("trial", trials, second, first),
      trialPoints("Pareto front", front, second, first, { mode: "lines+markers", marker: { color: ORANGE, size: 9 } }),
    ];
    plot("pareto", "Pareto front", traces, secondName, firstName);
  }
}

drawTable();
if (search) drawSearch();
if (runs.length) await choose(runs[0]);
