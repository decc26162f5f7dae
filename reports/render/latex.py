"""Booktabs tables to \\input into a paper, and a document that shows them."""

import math
import re
import unicodedata
from functools import cache, lru_cache
from itertools import pairwise

from reports.figures.image import Image
from reports.result import Report
from reports.text.tables import TextCell, TextTable

_LINE_CHARACTERS = 115
"""About what fits across a page once scaled down to a size that can still be read."""
_PAGE_ROWS = 44

_SYMBOLS = {
    **{char: "\\" + char for char in "&%$#_{}"},
    # Brackets and stars would be read as arguments of a preceding \\ or rule.
    **{char: "{" + char + "}" for char in "[]*"},
    **{char: f"${char}$" for char in "<>|"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "²": "$^2$",
    "–": "--",
    "—": "---",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "§": r"\S{}",
    "¶": r"\P{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "ł": r"\l{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_GREEK = re.compile(r"GREEK (SMALL|CAPITAL) LETTER (\w+)")
_GREEK_CAPITALS = "ΓΔΘΛΞΠΣΥΦΨΩ"


@lru_cache(maxsize=4096)
def escape(text: str) -> str:
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    return "-{}-".join("".join(map(_character, part)) for part in text.split("--"))


@cache
def _character(char: str) -> str:
    if char in _SYMBOLS:
        return _SYMBOLS[char]
    if char.isascii():
        return char if char.isprintable() else ""
    base, *marks = list(unicodedata.normalize("NFD", char))
    if base.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    if (greek := _GREEK.fullmatch(unicodedata.name(char, ""))) and greek[2] != "OMICRON":
        name = greek[2].lower().replace("lamda", "lambda")
        if char in _GREEK_CAPITALS or (greek[1] == "SMALL" and 0x3B1 <= ord(char) <= 0x3C9):
            return f"$\\{name if greek[1] == 'SMALL' else name.capitalize()}$"
    # XeLaTeX and LuaLaTeX can set it; pdfLaTeX would stop.
    return f"\\ifdefined\\Umathcode{{{char}}}\\else{{[U+{ord(char):04X}]}}\\fi{{}}"


def render_tables(tables: list[TextTable]) -> str:
    """The floats of these tables, for `\\input`."""
    needs = "% Needs \\usepackage{booktabs} and \\usepackage{graphicx}.\n"
    return needs + "\n".join(part for table in tables for part in _floats(table))


def render_document(report: Report, images: list[Image]) -> str:
    lines = [
        r"\documentclass{article}",
        r"\usepackage[margin=2cm]{geometry}",
        r"\usepackage{booktabs}",
        r"\usepackage{graphicx}",
        r"\extrafloats{200}",
        r"\begin{document}\sloppy",
        r"\section*{Result}",
        escape(report.verdict),
        r"\section*{Methods}",
        escape(report.methods),
    ]
    if report.notes:
        items = [rf"\item[--] {escape(note)}" for note in report.notes]
        lines += [r"\section*{Notes}", r"\begin{itemize}", *items, r"\end{itemize}"]
    lines += [r"\input{leaderboard}", r"\input{tables}", r"\clearpage"]
    for image in images:
        width, height = image.inches
        scale = min(1, 6.9 / width, 8.3 / height)
        lines += [
            r"\begin{figure}[htbp]\centering",
            rf"\includegraphics[scale={scale:.3f}]{{figures/{image.name}.pdf}}",
            rf"\caption{{{escape(f'{image.title}. {image.caption}')}}}",
            r"\end{figure}",
        ]
    return "\n".join([*lines, r"\clearpage", r"\input{appendix}", r"\end{document}", ""])


def _floats(table: TextTable) -> list[str]:
    """A wide table becomes blocks of columns, and what overflows a page continues in the next."""
    blocks = [
        (columns, table.rows[start : start + _PAGE_ROWS])
        for columns in _column_blocks(table)
        for start in range(0, len(table.rows), _PAGE_ROWS)
    ]
    pages: list[list[str]] = []
    used = math.inf
    for columns, rows in blocks:
        used += len(rows) + 3
        if used > _PAGE_ROWS + 3:
            pages.append([])
            used = len(rows) + 3
        pages[-1].append(_tabular(table, columns, rows))
    label = re.sub(r"[^a-z0-9]+", "-", table.name)
    first = rf"\caption{{{escape(table.legend('underlined'))}}}\label{{tab:{label}}}"
    continued = rf"\caption{{{escape(table.title)}, continued.}}"
    return [
        "\n".join(
            [
                r"\begin{table*}[tp]\centering\small\setlength{\tabcolsep}{4pt}",
                continued if number else first,
                r"\smallskip",
                "\n\\par\\medskip\n".join(tabulars),
                "\\end{table*}\n",
            ]
        )
        for number, tabulars in enumerate(pages)
    ]


def _column_blocks(table: TextTable) -> list[list[int]]:
    """The fewest blocks of about equal width that fit a line, each with the label columns."""
    labels = list(range(table.label_columns))
    widths = [
        2 + max([*map(len, _header_lines(title)), *(len(str(row[at])) for row in table.rows)])
        for at, title in enumerate(table.header)
    ]
    total = sum(widths[len(labels) :])
    count = math.ceil(total / max(_LINE_CHARACTERS - sum(widths[: len(labels)]), 40))
    blocks = [labels.copy() for _ in range(count)]
    reached = 0
    for at in range(len(labels), len(widths)):
        blocks[int(count * (reached + widths[at] / 2) / total)].append(at)
        reached += widths[at]
    return [block for block in blocks if block != labels] or [labels]


def _header_lines(title: str) -> list[str]:
    return title.split(" / ")


def _tabular(table: TextTable, columns: list[int], rows: list[list[TextCell]]) -> str:
    def title(at: int) -> str:
        lines = list(map(escape, _header_lines(table.header[at])))
        return lines[0] if len(lines) == 1 else r"\shortstack{" + r"\\".join(lines) + "}"

    alignment = "l" * table.label_columns + "c" * (len(columns) - table.label_columns)
    lines = [
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        " & ".join(map(title, columns)) + r" \\",
        r"\midrule",
        # The braces keep a name in parentheses from being read as an argument of the rule.
        *(
            "{}" + " & ".join(_entry(row[at]) for at in columns) + r" \\"
            for row in _grouped(table, rows)
        ),
        r"\bottomrule",
        r"\end{tabular}}",
    ]
    return "\n".join(lines)


def _grouped(table: TextTable, rows: list[list[TextCell]]) -> list[list[TextCell]]:
    """Where several rows belong to one method, only the first names it."""
    repeats = (table.label_columns > 1 and a[0].text == b[0].text for a, b in pairwise(rows))
    return rows[:1] + [
        [TextCell(""), *r[1:]] if same else r for r, same in zip(rows[1:], repeats, strict=True)
    ]


def _entry(entry: TextCell) -> str:
    text = escape(entry.text)
    if not math.isnan(entry.number):
        text = re.sub(r"-(?=\d)", "$-$", text)
    command = {"best": "textbf", "significant": "textbf", "second": "underline"}.get(entry.emphasis)
    text = f"\\{command}{{{text}}}" if command else text
    return text + (rf"\textsuperscript{{{escape(entry.mark)}}}" if entry.mark else "")
