"""The manual's pages, read as the steps that a reader would take."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
_BLOCK = re.compile(r"(?:Save\sthis\sas\s`([^`]+)`:\n\n)?^```(\w*)\n(.*?)^```", re.M | re.S)


class Block(NamedTuple):
    file: str
    """Where the page says to save it, if it does."""
    language: str
    text: str

    @property
    def commands(self) -> list[list[str]]:
        lines = self.text.replace("\\\n", " ").splitlines() if self.language == "sh" else []
        return [words for line in lines if (words := shlex.split(line, comments=True))]


def blocks(page: str | Path) -> list[Block]:
    return [Block(*found) for found in _BLOCK.findall((ROOT / page).read_text())]
