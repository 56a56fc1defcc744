// The open run.

const SHADES = [[0, "#f7fbff"], [0.5, "#6baed6"], [1, "#08306b"]];

function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function curveTrace(name, values, line, more = {}) {
  const mode = values.length > 25 ? "lines" : "lines+markers";
  const hovertext = values.map((value, index) => `${name && `${name}<br>`}Phase ${index + 1}: ${value}`);
  return { name, x: phases(values), y: values, mode, line, marker: { size: 5 }, hovertext, hoverinfo: "text", ...more };
}

// As many of the labels as `length` pixels hold, each cut to `room` pixels.
function labelAxis(name, labels, length, room) {
  const every = Math.ceil((labels.length * 15) / length);
  const tickvals = [...labels.keys()].filter((index) => index % every === 0);
  return { name, tickvals, ticktext: tickvals.map((index) => clipped(labels[index], room)), showgrid: false };
}

function heatMap(z, width, template, describe, more) {
  const hovertext = z.map((row, i) => row.map((value, j) => describe(i, j, value)));
  const texttemplate = z.length <= 16 && z[0].length * 34 <= width ? template : "";
  const colorbar = { thickness: 8, outlinewidth: 0, xpad: 4 };
  return { type: "heatmap", z, hovertext, hoverinfo: "text", hoverongaps: false, colorscale: SHADES, colorbar, texttemplate, textfont: { size: 10 }, ...more };
}

function runPlots({ name, accuracy, chance, own, classes, byClass, labels, confusion }) {
  if (!accuracy.length) return [];
  const room = (width) => Math.min(170, width / 4);
  const curve = (id, title, label, traces) => ({
    id,
    make: (width) => ({ title: `${name}: ${title}`, traces, x: phaseAxis(accuracy.length, width - 80), y: { name: label } }),
  });
  const height = Math.min(520, Math.max(320, 8 * classes.length));
  const byPhase = (width) => ({
    title: `${name}: accuracy by class and phase (%)`,
    traces: [heatMap(byClass, width - 90, "%{z:.1f}", (c, t, value) => `${wrapped(classes[c], 260)}<br>Phase ${t + 1}: ${value}`, { x0: 1, zmin: 0, zmax: 100 })],
    x: phaseAxis(accuracy.length, width - 80 - room(width) / 2),
    y: { ...labelAxis("", classes, height - 60, room(width)), autorange: "reversed" },
    height,
  });
  const confused = (width) => ({
    title: `${name}: confusion after the last phase`,
    traces: [heatMap(confusion, width - 60, "%{z}", (i, j, value) => `${wrapped(`${labels[i]} taken for ${labels[j]}`, 260)}: ${value}`)],
    x: { ...labelAxis("Predicted", labels, width - 110 - room(width), 90), tickangle: labels.some((label) => label.length > 2) ? -90 : 0 },
    y: { ...labelAxis("True", labels, height - 150, room(width)), autorange: "reversed" },
    height,
  });
  const lines = [curveTrace("this run", accuracy, { color: BLUE }), curveTrace("guessing", chance, { color: data.grey, dash: "dash" }, { mode: "lines" })];
  return [
    curve("run-accuracy", "mean accuracy on the classes seen so far", "Accuracy (%)", lines),
    ...own.map(([metric, values], index) => curve(`run-own-${index}`, metric, metric, [curveTrace("", values, { color: BLUE })])),
    { id: "run-classes", make: byPhase },
    ...(confusion.length ? [{ id: "run-confusion", make: confused }] : []),
  ];
}

async function showRun(id) {
  const run = await unpack(data.runs[id]);
  const replicates = data.groups.find((group) => group.runs.some(([other]) => other === id))?.runs ?? [];
  const button = ([other, seed]) => element("button", { ariaPressed: other === id, onclick: () => openRun(other) }, seed);
  for (const row of all("tr[data-run]")) row.classList.toggle("open", row.dataset.run === id);
  $("run-name").textContent = run.name;
  $("run-about").textContent = `${run.about} · ${id}`;
  $("run-replicates").replaceChildren(...(replicates.length > 1 ? replicates.map(button) : []));
  $("run-facts").replaceChildren(...run.facts.map(([name, text]) => element("div", {}, element("dt", {}, name), element("dd", {}, text))));
  $("run-settings").replaceChildren(...run.settings.map((setting) => element("code", {}, setting)));
  await drawPlots($("run-plots"), runPlots(run));
}

async function openRun(id) {
  remember("run", id);
  await showRun(id);
  $("run").scrollIntoView();
}
