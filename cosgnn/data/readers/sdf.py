"""SDF and MOL files as tables of SMILES."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cosgnn.cache import Arrays, cached_arrays, content_hash
from cosgnn.data.chemistry.molecules import in_pieces, rdkit_version
from cosgnn.data.dataset import Dataset
from cosgnn.data.io.files import File, hash_files
from cosgnn.data.options import Progress
from cosgnn.data.tabular.table import SourceTable
from cosgnn.errors import InputError
from cosgnn.text import plain_name

# Raise the number whenever the same file would give other SMILES.
_CACHE_KIND = "sdf-1"
_HEADER_LINES = 3
_RECORD_END = re.compile(r"\n\$\$\$\$.*")
_STRUCTURE_END = "\nM  END"
_COUNTS_LINE = re.compile(r"^[ \d]{6,}V[23]000", re.MULTILINE)
# A value runs to a blank line. It may begin with ">", as a censored measurement does.
_PROPERTY = re.compile(r"\n>[^<\n]*<(.+)>.*((?:\n(?!>.*<.+>)[ \t]*\S.*)*)")


class _Record(NamedTuple):
    line: int
    title: str
    block: str
    properties: str
    problem: str


def sdf_table(file: File, progress: Progress = None) -> tuple[SourceTable, dict[int, str]]:
    """Read a table of `smiles`, `name` and the properties, and why some rows have no SMILES.

    Properties are read here and not by RDKit, so that a file's cached SMILES are enough.
    """
    records = list(_records(file.read_text()))
    if not records:
        raise InputError(f"{file.place} is empty. It needs a record for each molecule.")

    def build() -> Arrays:
        from cosgnn.data.chemistry.molblocks import to_smiles

        pieces = in_pieces(to_smiles, [record.block for record in records], progress)
        text = json.dumps([found for piece in pieces for found in piece])
        return {"found": np.frombuffer(text.encode(), np.uint8)}

    key = content_hash(rdkit_version(), hash_files([file]))
    found = json.loads(cached_arrays(_CACHE_KIND, key, build)["found"].tobytes())
    problems = {row: records[row].problem or why for row, (_, why) in enumerate(found) if why}
    own = {"smiles": [smiles for smiles, _ in found]}
    if any(record.title for record in records):
        own["name"] = [record.title for record in records]
    properties = _properties(records)
    names = [f"{name}_property" if plain_name(name) in own else name for name, _ in properties]
    columns = [*own.values(), *properties.values()]
    lines = [record.line for record in records]
    return SourceTable(
        file.place,
        [*own, *names],
        len(records),
        lambda position: pa.array(columns[position], pa.string()),
        lambda row: f"{file.place}, line {lines[row]}",
    ), problems


def with_problems(dataset: Dataset, problems: dict[int, str]) -> Dataset:
    """Say what is wrong with a skipped record, in place of "no SMILES"."""
    skipped = (row._replace(reason=problems.get(row.row, row.reason)) for row in dataset.skipped)
    return replace(dataset, skipped=tuple(skipped))


def _records(text: str) -> Iterator[_Record]:
    line = 1
    for position, piece in enumerate(_RECORD_END.split(text)):
        record = piece[1:] if position else piece
        if record and not record.isspace():
            yield _record(record, line)
        line += record.count("\n") + 2


def _record(text: str, line: int) -> _Record:
    structure, end, properties = text.partition(_STRUCTURE_END)
    title = structure.partition("\n")[0]
    # Blank lines get added and lost above a structure, so its header is counted from below.
    if counts := _COUNTS_LINE.search(structure):
        above = structure[: counts.start()].split("\n")[:-1]
        header = ([""] * _HEADER_LINES + above)[-_HEADER_LINES:]
        title = header[0]
        structure = "\n".join([*header, structure[counts.start() :]])
        if any(map(str.strip, above[:-_HEADER_LINES])):
            return _Record(line, title.strip(), "", "", "text stands above the record's header")
    if not end:
        return _Record(line, title.strip(), "", "", "the structure has no line 'M  END'")
    if _STRUCTURE_END in properties:
        return _Record(line, title.strip(), "", "", "two structures have no line $$$$ between them")
    return _Record(line, title.strip(), f"{structure}{end}\n", properties, "")


def _properties(records: list[_Record]) -> dict[tuple[str, int], list[str | None]]:
    """Collect a column for each property name.

    If a record gives one name several values, each gets a column, so that none is chosen silently.
    """
    columns: dict[tuple[str, int], list[str | None]] = {}
    for row, record in enumerate(records):
        for name, value in _PROPERTY.findall(record.properties):
            key, value = (name.strip(), 0), value.strip()
            while key in columns and columns[key][row] not in (None, value):
                key = (key[0], key[1] + 1)
            if key not in columns:
                columns[key] = [None] * len(records)
            columns[key][row] = value
    return columns
