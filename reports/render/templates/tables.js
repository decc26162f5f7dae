// Sorting, moving by keyboard, and printing.
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const PAPER_WIDTH = 900; // In a screen's pixels, what fits across a page in the print's font.

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const was = heading.getAttribute("aria-sort");
  const sign = (was ? was === "ascending" : "descending" in heading.dataset) ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const compare = (first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
    const [x, y] = [a, b].map((cell) => Number(cell.dataset.number));
    if (isNaN(x) && isNaN(y)) return sign * byName(a.textContent, b.textContent);
    // Missing values go last in both directions.
    return isNaN(x) || isNaN(y) ? isNaN(x) - isNaN(y) : sign * (x - y);
  };
  body.append(...[...body.rows].sort(compare));
}

document.addEventListener("click", ({ target }) => {
  const heading = target.closest(".sortable thead th");
  if (heading) sortBy(heading);
});

document.addEventListener("keydown", (event) => {
  const steps = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
  const cell = event.target.closest(".sortable :is(th, td)");
  if (!cell || !(event.key in steps) || event.altKey || event.metaKey) return;
  const [down, right] = steps[event.key];
  const { rows } = cell.closest("table");
  let [row, column, next] = [cell.parentNode.rowIndex, cell.cellIndex, null];
  while (!next && rows[(row += down)]?.cells[(column += right)]) {
    next = rows[row].cells[column].querySelector("button");
  }
  if (next) {
    event.preventDefault();
    next.focus();
  }
});

// A table is one stop for Tab, and the fixed headings never hide what has the focus.
document.addEventListener("focusin", ({ target }) => {
  const table = target.closest(".sortable");
  if (!table) return;
  table.querySelector("button:not([tabindex='-1'])").tabIndex = -1;
  target.tabIndex = 0;
  if (!target.matches(":focus-visible")) return;
  const fixed = [...table.rows[0].cells].filter((cell) => getComputedStyle(cell).left !== "auto");
  const left = fixed.reduce((sum, cell) => sum + cell.offsetWidth, 0);
  table.parentNode.style.scrollPadding = `${table.tHead.offsetHeight}px 0 0 ${left}px`;
  target.scrollIntoView({ block: "nearest", inline: "nearest" });
});

// Paper does not scroll, so a wide table is printed in blocks of columns, each with the names.
function columnBlocks(table) {
  const cells = [...table.rows[0].cells];
  const names = cells.filter((cell) => cell.matches(".name"));
  const width = (block) => block.reduce((sum, cell) => sum + cell.offsetWidth, 0);
  const blocks = [[...names]];
  for (const cell of cells.slice(names.length)) {
    const last = blocks.at(-1);
    if (last.length > names.length && width([...last, cell]) > PAPER_WIDTH) blocks.push([...names]);
    blocks.at(-1).push(cell);
  }
  return blocks.map((block) => block.map((cell) => cell.cellIndex));
}

function printedBlock(table, columns) {
  const block = table.cloneNode(false);
  block.removeAttribute("id");
  block.classList.add("printed");
  for (const part of [table.tHead, table.tBodies[0]]) {
    const copy = block.appendChild(part.cloneNode(false));
    for (const row of part.rows) {
      copy.insertRow().append(...columns.map((at) => row.cells[at].cloneNode(true)));
    }
  }
  return block;
}

addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("main details:not([open])");
  for (const details of closed) details.open = true;
  const tables = [...document.querySelectorAll(".sortable")];
  const blocks = tables.map(columnBlocks).map((own, at) => {
    return own.length > 1 ? own.map((columns) => printedBlock(tables[at], columns)) : [];
  });
  tables.forEach((table, at) => table.after(...blocks[at]));
  const restore = () => {
    for (const block of blocks.flat()) block.remove();
    for (const details of closed) details.open = false;
  };
  addEventListener("afterprint", restore, { once: true });
});
