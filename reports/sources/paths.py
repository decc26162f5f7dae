"""Takes the author's folders out of what a source says, since a report is sent to others."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from reports.sources.source import PLACE, Source

_FOLDERS = re.compile(r"""(?<![\w.:/<)\]])(?:~?/|[A-Za-z]:\\+)(?:[^\s/\\'"<>|:,;()]+[/\\]+)+""")
_NAMES = {*PLACE, "classes", "positive_class", "study", "sources"}
"""The keys of a record whose text is matched with other files, or is never shown."""


def without_paths(source: Source) -> Source:
    """Cut each path in the notes, reasons, settings and record down to its last part."""
    shorten = path_cutter(source)

    def cleaned(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: own if key in _NAMES else cleaned(own) for key, own in value.items()}
        if isinstance(value, list):
            return list(map(cleaned, value))
        return shorten(value) if isinstance(value, str) else value

    texts = {name: source.scores[name].map(shorten) for name in ("reason", "config")}
    scores, record = source.scores.assign(**texts), cleaned(source.record)
    return replace(source, scores=scores, record=record, notes=cleaned(source.notes))


def path_cutter(source: Source) -> Callable[[str], str]:
    """The folders that the source is known to use are also found if their names have spaces."""
    places = source.record.get("sources", {})
    files = [*places.get("methods", {}).values(), *places.get("datasets", {}).values()]
    folders = {Path(file).parent for file in files} | {source.path.resolve().parent, Path.home()}
    folders |= {Path(places[key]) for key in ("data_dir", "splits") if places.get(key)}
    folders |= {parent for folder in folders for parent in folder.parents}
    known = (str(folder) for folder in folders if folder.is_absolute() and " " in str(folder))
    spaced = sorted(known, key=len, reverse=True)

    @cache
    def shorten(text: str) -> str:
        for folder in spaced:
            text = text.replace(f"{folder}/", "/_/")
        return _FOLDERS.sub("", text)

    return shorten
