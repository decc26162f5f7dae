"""The files that the page offers, as one zip archive that it carries within itself."""

import codecs
import io
import re
from collections.abc import Mapping
from itertools import count
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from reports.csv_text import to_csv
from reports.render.frames import printed_frame
from reports.render.latex import render_tables
from reports.text.tables import TextTable

_ENTRY_HEADER = 30
"""The bytes before a member's name, by the zip format."""


class Downloads:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files = dict(files)

    def add_table(self, table: TextTable) -> str:
        """Add its LaTeX and its CSV, and return their name without the ending."""
        name = re.sub(r"[^a-z0-9]+", "-", table.name.lower()).strip("-")[:80] or "table"
        names = (name if number == 1 else f"{name}-{number}" for number in count(1))
        name = next(name for name in names if f"tables/{name}.tex" not in self._files)
        self._files[f"tables/{name}.tex"] = render_tables([table]).encode()
        # Excel reads the ± as UTF-8 only after a byte-order mark.
        self._files[f"tables/{name}.csv"] = codecs.BOM_UTF8 + to_csv(printed_frame(table))
        return name

    def pack(self) -> tuple[bytes, dict[str, tuple[int, int]]]:
        """The archive, and where in it each file's deflated bytes start and end."""
        buffer, spans = io.BytesIO(), {}
        with ZipFile(buffer, "w") as archive:
            for name, content in self._files.items():
                # A member's default date is fixed, so equal reports give equal pages.
                archive.writestr(member := ZipInfo(name), content, ZIP_DEFLATED)
                start = member.header_offset + _ENTRY_HEADER + len(name)
                spans[name] = (start, start + member.compress_size)
        return buffer.getvalue(), spans
