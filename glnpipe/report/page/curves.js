// Comparing: filters, and one curve for each group of replicates. Nothing here averages; tasks never share a panel
// unless the reader groups by them.

const DASHES = ["solid", "dash", "dot", "dashdot", "longdash", "longdashdot"];
const [MOST_CURVES, MOST_TRIALS, MOST_PANELS] = [20, 5, 12];

const isTrial = (group) => group.search !== null;
const nameBy = (keys, group) =>
  keys
    .filter((key) => key in group.settings)
    .map((key) => `${key}=${group.settings[key]}`)
    .join(", ");

function collect(items, keyOf) {
  const found = new Map();
  for (const item of items) found.set(keyOf(item), [...(found.get(keyOf(item)) ?? []), item]);
  return found;
}

// A filter says nothing about a run that lacks its setting.
function passes(group) {
  return data.filters.every(({ key, range }) => {
    const [value, chosen] = [group.settings[key], view.getAll(`filter.${key}`)];
    if (value === undefined || !chosen.length) return true;
    if (!range) return chosen.includes(value);
    return (chosen[0] === "" || +value >= +chosen[0]) && (chosen[1] === "" || +value <= +chosen[1]);
  });
}

// The named curves of one panel. Trials come best first, and stand for their group by its best; test scores choose nothing.
function panelCurves(groups, by) {
  const keys = [...new Set([by, ...data.nameKeys])];
  const scored = groups
    .filter((group) => !isTrial(group))
    .map((group) => ({ group, name: nameBy(keys, group) || group.name }));
  const trials = [...collect(groups.filter(isTrial), (group) => group.search)].flatMap(([search, ranked]) => {
    const prefix = data.searches.length > 1 ? `${search}, ` : "";
    const named = (group, more) => ({ group, name: prefix + group.name + more });
    if (!by) return ranked.slice(0, MOST_TRIALS).map((group) => named(group, ""));
    return [...collect(ranked, (group) => nameBy([by], group) || `no ${by}`)].map(([value, same]) =>
      named(same[0], `, best of ${same.length} with ${value}`),
    );
  });
  return [...scored, ...trials];
}

// Of too many curves, each group keeps its first few.
function fewEnough(curves, by) {
  const groups = [...collect(curves, ({ group }) => nameBy([by], group)).values()];
  const share = curves.length > MOST_CURVES ? Math.max(1, Math.floor(MOST_CURVES / groups.length)) : MOST_CURVES;
  return groups.flatMap((members) => members.slice(0, share)).slice(0, MOST_CURVES);
}

function bandTrace({ low, high }, color, legendgroup) {
  const known = phases(low).filter((phase) => low[phase - 1] !== null);
  const [x, y] = [
    [...known, ...known.toReversed()],
    [...known.map((phase) => low[phase - 1]), ...known.toReversed().map((phase) => high[phase - 1])],
  ];
  const line = { color: `${color}40`, width: known.length > 1 ? 0 : 10 }; // a single phase has no area to fill
  return {
    x,
    y,
    mode: "lines",
    line,
    fill: "toself",
    fillcolor: `${color}26`,
    hoverinfo: "skip",
    showlegend: false,
    legendgroup,
  };
}

function drawCurves() {
  const [by, metric, label] = [$("group").value, $("curve").value, $("curve").selectedOptions[0].text];
  const passing = data.groups.filter(passes);
  const wanted = passing.filter((group) => metric in group.curves && ($("with-trials").checked || !isTrial(group)));
  const taskKeys = data.taskKeys.filter((key) => key !== by && key !== "split");
  const titleOf = (group) =>
    [`${label} on ${group.settings.split} data`, nameBy(taskKeys, group)].filter(Boolean).join(": ");
  const panels = [...collect(wanted, titleOf)].map(([title, groups]) => [title, panelCurves(groups, by)]);
  const shown = panels.slice(0, MOST_PANELS).map(([title, curves]) => [title, fewEnough(curves, by)]);

  // A group keeps its colour in every panel; within a panel, dashes tell its members apart.
  const colourKey = ({ group, name }) => (by ? nameBy([by], group) : name);
  const keys = [...new Set(shown.flatMap(([, curves]) => curves.map(colourKey)))];
  const colourOf = (curve) => data.colours[keys.indexOf(colourKey(curve)) % data.colours.length];
  const traces = (curves, width) =>
    curves.flatMap((curve, index) => {
      const [color, values, legendgroup] = [colourOf(curve), curve.group.curves[metric], String(index)];
      const dash = DASHES[curves.slice(0, index).filter((other) => colourOf(other) === color).length % DASHES.length];
      const customdata = values.mean.map(() => curve.group.runs[0][0]);
      const line = curveTrace(
        wrapped(curve.name, width - 70),
        values.mean,
        { color, dash },
        { legendgroup, customdata },
      );
      return values.low ? [bandTrace(values, color, legendgroup), line] : [line];
    });

  const count = (some) => some.flatMap(([, curves]) => curves).length;
  const passingRuns = new Set(passing.map((group) => group.runs[0][0]));
  for (const row of all("[id^=scores] tr[data-run]")) row.hidden = !passingRuns.has(row.dataset.run);
  $("filtered").textContent =
    passing.length < data.groups.length ? `${passing.length} of ${data.groups.length} configurations pass` : "";
  $("curves-note").textContent = [
    wanted.length
      ? "A curve is the mean over the replicates of one configuration, in a band of one sample deviation."
      : "No run has such a curve.",
    !by && wanted.some(isTrial) ? `A search shows its best ${MOST_TRIALS} trials.` : "",
    count(shown) < count(panels)
      ? `${count(shown)} of ${count(panels)} curves are drawn: filter to see the others.`
      : "",
  ].join(" ");
  return drawPlots(
    $("curves"),
    shown.map(([title, curves], index) => ({
      id: `curves-${index}`,
      make: (width) => ({
        title,
        traces: traces(curves, width),
        x: phaseAxis(Math.max(...curves.map(({ group }) => group.curves[metric].mean.length)), width - 80),
        y: { name: label },
        height: width > 800 ? 380 : 300,
      }),
    })),
  );
}

function startFilter(filter) {
  const [key, inputs] = [`filter.${filter.dataset.key}`, all("input", filter)];
  const isRange = inputs[0].type === "number";
  inputs.forEach((input, index) => {
    if (isRange) input.value = view.getAll(key)[index] ?? "";
    else input.checked = view.getAll(key).includes(input.value);
  });
  filter.onchange = () => {
    remember(key, ...inputs.filter((input) => isRange || input.checked).map((input) => input.value));
    drawCurves();
  };
  if (view.has(key)) $("filters").open = true;
}

function startCurves() {
  const oneMethod = !data.nameKeys.length && !data.searches.length;
  bindSelect($("group"), (oneMethod && data.taskKeys.findLast((key) => key !== "split")) || "", drawCurves);
  bindSelect($("curve"), "accuracy", drawCurves);
  $("with-trials").checked = view.has("trials") ? view.get("trials") === "true" : !data.leadsWithTables;
  $("with-trials").onchange = () => {
    remember("trials", $("with-trials").checked);
    drawCurves();
  };
  all(".filter").forEach(startFilter);
  return drawCurves();
}
