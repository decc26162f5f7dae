"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const dialog = document.querySelector("dialog");
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const compare = (first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
    if (!("number" in a.dataset)) return sign * byName(a.textContent, b.textContent);
    const [x, y] = [a, b].map((cell) => Number(cell.dataset.number));
    // Missing values go last in both directions.
    return isNaN(x) || isNaN(y) ? isNaN(x) - isNaN(y) : sign * (x - y);
  };
  body.append(...[...body.rows].sort(compare));
}

function settingsOf(config) {
  const shown = (value) => {
    if (typeof value === "number") return String(Number(value.toPrecision(6)));
    return typeof value === "string" ? value : JSON.stringify(value);
  };
  if (!config) return new Map();
  try {
    return new Map(Object.entries(JSON.parse(config)).map(([key, value]) => [key, shown(value)]));
  } catch {
    return new Map([["Configuration", config]]);
  }
}

function foldTable(rows, metric) {
  const settings = rows.map((row) => settingsOf(data.configs[row.at(-1)]));
  const keys = [...new Set(settings.flatMap((own) => [...own.keys()]))];
  const columns = [
    ...data.fields.map((name, at) => [name === "Score" ? metric : name, rows.map((row) => row[at])]),
    ...keys.map((key) => [key, settings.map((own) => own.get(key) ?? "")]),
  ].filter(([, texts]) => texts.some(Boolean));
  const table = element("table");
  table.createTHead().insertRow().append(...columns.map(([name]) => element("th", name)));
  const body = table.createTBody();
  rows.forEach((_, at) => {
    body.insertRow().append(...columns.map(([, texts]) => element("td", texts[at])));
  });
  const frame = element("div", "", "scroll");
  frame.append(table);
  return frame;
}

function showCell(button) {
  const board = data.boards[button.closest("table").dataset.board];
  const [row, column] = button.dataset.cell.split(",");
  const cell = board.cells[row][column];
  const [done, planned] = cell.folds;
  const facts = [`${board.metrics[column]}: ${button.textContent}`, `from ${board.sources[row]}`];
  if (planned) facts.push(`${done} of ${planned} folds`);
  if (!cell.ranked) facts.push("left out of ranks and tests");
  const parts = [element("p", facts.join(" · "), "caption")];
  if (cell.rows.length) parts.push(foldTable(cell.rows, board.metrics[column]));
  else if (!cell.failures.length) parts.push(element("p", "The source gives no folds here."));
  parts.push(...cell.failures.map((line) => element("p", line)));
  const title = `${board.methods[row]} on ${board.datasets[column]}`;
  document.getElementById("cell-title").textContent = title;
  document.getElementById("cell-body").replaceChildren(...parts);
  dialog.showModal();
}

document.addEventListener("click", ({ target }) => {
  const heading = target.closest(".sortable thead th");
  const cell = target.closest("button[data-cell]");
  if (heading) sortBy(heading);
  else if (cell) showCell(cell);
  else if (target === dialog) dialog.close();
});
