"""A report in a notebook: its leaderboard as HTML, and its figures inline."""

from collections.abc import Iterable
from html import escape
from typing import Any

from reports.figures.image import Image
from reports.text.tables import TextCell, TextTable

_EMPHASIS = {"best": "b", "second": "u", "significant": "b"}
_PIXELS_PER_INCH = 110


class InlineImage(Image):
    """A figure that a notebook shows. `png` and `pdf` are the files' bytes."""

    def _repr_png_(self) -> tuple[bytes, dict[str, Any]]:
        return self.png, {"width": round(self.inches[0] * _PIXELS_PER_INCH)}

    def __repr__(self) -> str:
        return f"<{self.title}>"


class Figures(dict[str, InlineImage]):
    """Figures by name. A notebook shows them all, each with its caption."""

    def _ipython_display_(self) -> None:
        from IPython.display import display

        for image in self.values():
            display(image)
            display({"text/html": render_html(None, [f"{image.title}. {image.caption}"])}, raw=True)


def render_html(table: TextTable | None, remarks: Iterable[str] = (), verdict: str = "") -> str:
    """Return the table, if it has rows, with its legend and a paragraph for each remark."""
    parts = []
    if table and table.rows:
        parts += [f"<p>{escape(verdict)}</p>"] * bool(verdict)
        header = "".join(f"<th>{escape(name)}</th>" for name in table.header)
        rows = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in table.rows)
        parts.append(f"<table><thead><tr>{header}</tr></thead><tbody>{rows}</tbody></table>")
        remarks = [table.legend("underlined"), *remarks]
    parts += (f"<p>{escape(remark)}</p>" for remark in remarks)
    # Without these classes, a notebook typesets whatever stands between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _cell(entry: TextCell) -> str:
    tag = _EMPHASIS.get(entry.emphasis, "span")
    return f"<td><{tag}>{escape(entry.text)}</{tag}>{escape(entry.mark)}</td>"
