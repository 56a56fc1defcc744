// Starting the page. It opens on the run that the address names, or else on a search's best trial, or else on the first run.

// Paper cannot scroll, so a wide table is scaled down to fit it.
function printing(is) {
  document.body.classList.toggle("printing", is);
  for (const table of all("table")) table.style.zoom = "";
  if (is)
    for (const table of all("table"))
      table.style.zoom = Math.min(1, (table.closest("section").clientWidth - 2) / table.offsetWidth);
  refit();
}

addEventListener("resize", refit);
addEventListener("beforeprint", () => printing(true));
addEventListener("afterprint", () => printing(false));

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
