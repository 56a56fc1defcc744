// Opening the page: on the run that the address names, or else on a search's best trial, or else on the first run.

for (const section of all("section[data-title]:not([hidden])")) {
  all("nav")[0].append(element("button", { onclick: () => section.scrollIntoView() }, section.dataset.title));
}
all("table.runs").forEach(startTable);
if (data.searches.length) await startSearch();
if (data.groups.length) await startCurves();
const best = data.leadsWithTables ? null : chosenSearch()?.trials[0]?.run;
const first = [view.get("run"), best, ...Object.keys(data.runs)].find((id) => Object.hasOwn(data.runs, id));
if (first) await showRun(first);
document.body.dataset.ready = "true";
