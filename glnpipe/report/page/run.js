// The open run.

const SHADES = [
  [0, "#f7fbff"],
  [0.5, "#6baed6"],
  [1, "#08306b"],
];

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
  const hovertext = z.map((row, i) => row.map((value, j) => wrapped(describe(i, j, value), 280)));
  const texttemplate = z.length <= 16 && z[0].length * 34 <= width ? template : "";
  const colorbar = { thickness: 8, outlinewidth: 0, xpad: 4 };
  return {
    type: "heatmap",
    z,
    hovertext,
    hoverinfo: "text",
    hoverongaps: false,
    colorscale: SHADES,
    colorbar,
    texttemplate,
    textfont: { size: 10 },
    ...more,
  };
}

function runCurves({ name, accuracy, chance, own }) {
  const plot = (id, title, label, traces) => ({
    id,
    make: (width) => ({
      title: `${name}: ${title}`,
      traces,
      x: phaseAxis(accuracy.length, width - 80),
      y: { name: label },
      height: 270,
    }),
  });
  const guessing = curveTrace("guessing", chance, { color: data.grey, dash: "dash" }, { mode: "lines" });
  return [
    plot("run-accuracy", "mean accuracy on the classes seen so far", "Accuracy (%)", [
      curveTrace("this run", accuracy, { color: BLUE }),
      guessing,
    ]),
    ...own.map(([metric, values], index) =>
      plot(`run-own-${index}`, metric, metric, [curveTrace("", values, { color: BLUE })]),
    ),
  ];
}

function runMaps({ name, accuracy, classes, byClass, labels, confusion }) {
  const room = (width) => Math.min(170, width / 4); // for the classes' names
  const height = Math.min(520, Math.max(320, 8 * classes.length));
  const byPhase = (width) => ({
    title: `${name}: accuracy by class and phase (%)`,
    traces: [
      heatMap(byClass, width - 90, "%{z:.1f}", (c, t, value) => `${classes[c]}, phase ${t + 1}: ${value}`, {
        x0: 1,
        zmin: 0,
        zmax: 100,
      }),
    ],
    x: phaseAxis(accuracy.length, width - 80 - room(width) / 2),
    y: { ...labelAxis("", classes, height - 60, room(width)), autorange: "reversed" },
    height,
  });
  const confused = (width) => ({
    title: `${name}: confusion after the last phase`,
    traces: [heatMap(confusion, width - 60, "%{z}", (i, j, value) => `${labels[i]} taken for ${labels[j]}: ${value}`)],
    x: {
      ...labelAxis("Predicted", labels, width - 110 - room(width), 90),
      tickangle: labels.some((label) => label.length > 2) ? -90 : 0,
    },
    y: { ...labelAxis("True", labels, height - 150, room(width)), autorange: "reversed" },
    height,
  });
  return [{ id: "run-classes", make: byPhase }, ...(confusion.length ? [{ id: "run-confusion", make: confused }] : [])];
}

async function showRun(id) {
  const run = await unpack(data.runs[id]);
  const replicates = data.groups.find((group) => group.runs.some(([other]) => other === id))?.runs ?? [];
  const button = ([other, seed]) =>
    element("button", { ariaPressed: other === id, onclick: () => openRun(other) }, seed);
  for (const row of all("tr[data-run]")) row.classList.toggle("open", row.dataset.run === id);
  $("run-name").textContent = run.name;
  $("run-about").textContent = `${run.about} · ${id}`;
  $("run-replicates").replaceChildren(...(replicates.length > 1 ? replicates.map(button) : []));
  $("run-facts").replaceChildren(
    ...run.facts.map(([name, text]) => element("div", {}, element("dt", {}, name), element("dd", {}, text))),
  );
  $("run-settings").replaceChildren(...run.settings.map((setting) => element("code", {}, setting)));
  const began = run.accuracy.length > 0;
  await Promise.all([
    drawPlots($("run-curves"), began ? runCurves(run) : []),
    drawPlots($("run-maps"), began ? runMaps(run) : []),
  ]);
}

async function openRun(id) {
  remember("run", id);
  await showRun(id);
  $("run").scrollIntoView();
}
