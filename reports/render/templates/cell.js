// The dialog of one score.
const dialog = document.querySelector("dialog");
let details;

function element(tag, content = "", className = "") {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...[content].flat());
  return made;
}

function numberColumn({ title, factor, decimals, digits }, values) {
  const options =
    decimals === null
      ? { minimumSignificantDigits: digits, maximumSignificantDigits: digits }
      : { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  const { format } = new Intl.NumberFormat("en", options);
  return [title, values.map((value) => (value === null ? "" : format(value * factor)))];
}

function settingsOf(text) {
  try {
    return new Map(Object.entries(JSON.parse(text || "{}")));
  } catch {
    return new Map([["Configuration", text]]);
  }
}

function settingColumns({ configs, picked }) {
  const shown = (value = "") => {
    if (typeof value === "number") return String(Number(value.toPrecision(6)));
    return typeof value === "string" ? value : JSON.stringify(value);
  };
  const rows = configs.map((text, at) => new Map([...settingsOf(text), ...settingsOf(picked[at])]));
  const names = new Set(rows.flatMap((own) => [...own.keys()]));
  return [...names].map((name) => [name, rows.map((own) => shown(own.get(name)))]);
}

// An ensemble's weights by method, which open into a list of its fits.
function memberList(config) {
  const fits = [...settingsOf(config)].sort((a, b) => b[1] - a[1]);
  const line = ([name, weight]) => `${name}: ${(100 * weight).toFixed(1)}%`;
  const methods = new Map();
  for (const [name, weight] of fits) {
    const method = name.slice(0, name.lastIndexOf(", fit "));
    methods.set(method, (methods.get(method) ?? 0) + weight);
  }
  const summary = element("summary", [...methods].sort((a, b) => b[1] - a[1]).map(line).join(", "));
  const list = element("ul", fits.map((fit) => element("li", line(fit))));
  return element("details", [summary, list], "members");
}

function tableOf(columns) {
  const table = element("table");
  table.createTHead().insertRow().append(...columns.map(([name]) => element("th", name)));
  const body = table.createTBody();
  columns[0][1].forEach((_, at) => {
    body.insertRow().append(...columns.map(([, cells]) => element("td", cells[at])));
  });
  return Object.assign(element("div", table, "scroll"), { tabIndex: 0 });
}

function foldTables(fits, scores, metric) {
  const filled = (columns) => columns.filter(([, cells]) => cells.some(Boolean));
  const keys = Object.entries(fits.keys);
  const main = filled([
    numberColumn({ ...metric, title: (fits.validations.some(Boolean) ? "Test " : "") + metric.title }, scores),
    numberColumn(fits.validation, fits.validations),
    ...(fits.members ? [["Members and weights", fits.configs.map(memberList)]] : settingColumns(fits)),
  ]);
  const costs = filled(details.costs.map((form, at) => numberColumn(form, fits.costs[at])));
  const parts = [tableOf([...keys, ...main])];
  if (costs.length) {
    parts.push(element("details", [element("summary", "Costs"), tableOf([...keys, ...costs])]));
  }
  return parts;
}

async function showCell(boardNumber, row, column) {
  details ??= await inflate(bytesOf("details")).json();
  const board = details.boards[boardNumber];
  const cell = board.cells[row][column];
  const fits = details.fits[cell.fits];
  const shown = document.querySelector(`[data-board="${boardNumber}"] [data-cell="${row},${column}"]`);
  const score = shown ? [`${board.metrics[column].title}: ${shown.textContent}`] : [];
  const parts = [element("p", [...score, ...cell.facts].join(" · "), "caption")];
  if (cell.scores.length) parts.push(...foldTables(fits, cell.scores, board.metrics[column]));
  else if (!cell.failures.length) parts.push(element("p", "The source gives no folds here."));
  parts.push(...cell.failures.map((line) => element("p", line)));
  const title = `${board.methods[row]} on ${board.datasets[column]}`;
  document.getElementById("cell-title").textContent = title;
  document.getElementById("cell-body").replaceChildren(...parts);
  document.getElementById("study").textContent = fits.study;
  document.getElementById("cell-study").hidden = !fits.study;
  dialog.showModal();
}

document.addEventListener("click", ({ target }) => {
  const cell = target.closest("button[data-cell]");
  if (cell) showCell(cell.closest("table").dataset.board, ...cell.dataset.cell.split(","));
});

document.getElementById("chooser")?.addEventListener("submit", (event) => {
  event.preventDefault();
  showCell(0, event.target.row.selectedIndex, event.target.column.selectedIndex);
});

// Only a press outside closes it. A selection that ends there began inside.
dialog.addEventListener("pointerdown", ({ clientX: x, clientY: y }) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  dialog.dataset.outside = x < left || x > right || y < top || y > bottom;
});
dialog.addEventListener("click", ({ target }) => {
  if (target === dialog && dialog.dataset.outside === "true") dialog.close();
});
