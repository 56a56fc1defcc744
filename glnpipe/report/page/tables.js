// The tables of runs: sorting them, and opening a row.

const collator = new Intl.Collator("en", { numeric: true });

function compareCells(a, b) {
  const difference = parseFloat(a) - parseFloat(b);
  return Number.isNaN(difference) ? collator.compare(a, b) : difference;
}

// Equal cells keep the order in which the page was written, and empty ones come last.
function sortTable(table, rows) {
  const [name, order] = view.getAll(`sort.${table.id}`);
  const headers = all("th", table);
  const column = headers.findIndex((header) => header.textContent === name);
  if (column < 0) return;
  headers.forEach((header, index) => (header.ariaSort = index === column ? order : null));
  const sign = order === "ascending" ? 1 : -1;
  table.tBodies[0].append(
    ...rows.toSorted((first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[column].textContent);
      return a && b ? sign * compareCells(a, b) : !a - !b;
    }),
  );
}

function startTable(table) {
  const rows = all("tbody tr", table);
  for (const header of all("th", table)) {
    header.onclick = () => {
      remember(`sort.${table.id}`, header.textContent, header.ariaSort === "descending" ? "ascending" : "descending");
      sortTable(table, rows);
    };
  }
  for (const row of all("tr[data-run]", table)) {
    row.onclick = () => openRun(row.dataset.run);
    row.onkeydown = (event) => event.key === "Enter" && row.click();
  }
  sortTable(table, rows);
}
