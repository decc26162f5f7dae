"""Files of SMILES as tables."""

import csv
import re
from collections import Counter
from itertools import islice, takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cosgnn.data.io.files import File
from cosgnn.data.io.text import as_number
from cosgnn.data.options import DataOptions
from cosgnn.data.tabular.label_words import is_gap
from cosgnn.data.tabular.records import record_names
from cosgnn.data.tabular.table import SourceTable
from cosgnn.data.tabular.table_files import read_table
from cosgnn.errors import InputError
from cosgnn.tables import HEADER_WITHIN
from cosgnn.text import plain_name

SMILES_SUFFIXES = (".smi", ".smiles", ".cxsmiles")
SMILES_NAMES = ("smiles", "canonical_smiles", "isomeric_smiles", "cxsmiles", "smi", "mol")
ID_NAMES = ("id", "mol_id", "molecule_id", "compound_id", "molecule_chembl_id", "chembl_id", "name")

_ATOM = r"\[[^\]\s]+\]|Br|Cl|[BCNOPSFIbcnops*]"
_SMILES = re.compile(rf"(?:{_ATOM})(?:{_ATOM}|[-=#$:/\\().%\d])*")
# The block of a CXSMILES stands between bars, after a space.
_BLOCK = r"\s+\|[^|\s][^|]*\|"
_WORD = re.compile(rf'"[^"]*"|\S+(?:{_BLOCK})?')
_LINE = re.compile(rf'"?([^\s,;"]*)({_BLOCK})?"? *([\t,;]?)(.*)')
_MARKS = re.compile(r"[\t,;|]")

Lines = dict[int, str]
"""The lines of a file by their numbers, counted from 1."""


def looks_like_smiles(text: str) -> bool:
    return bool(_SMILES.fullmatch(text))


def smiles_table(file: File, options: DataOptions) -> SourceTable:
    """Read a table, or a .smi file, which may have comments and may lack a header."""
    smiles_names = [*filter(None, [options.smiles_column]), *SMILES_NAMES]
    expected = [*smiles_names, *filter(None, record_names(options))]
    if file.suffix not in SMILES_SUFFIXES:
        return read_table(file, expected)
    numbered = enumerate(file.read_text().split("\n"), 1)
    lines = {line: text.strip(" ") for line, text in numbered if text.strip(" \t,;")}
    records = {line: text for line, text in lines.items() if text[0] != "#"}
    header = _find_header(lines, records, smiles_names, [*expected, *ID_NAMES])
    if header and _MARKS.search(lines[header]):
        table = read_table(file, expected)
        is_comment = pc.starts_with(table.cells(0), "#").fill_null(False)
        return table.select(~is_comment.to_numpy(zero_copy_only=False))
    if header:
        names = _words(lines[header].lstrip("#"))
        records = {n: text for n, text in records.items() if n > header and text != lines[header]}
        rows = [_under_header(text, names, file, line) for line, text in records.items()]
    else:
        rows = _without_header(records, file, options)
        width = max(map(len, rows), default=0)
        names = ["smiles", "name", *(f"column_{place}" for place in range(3, width + 1))]
    numbers = np.array(list(records))
    return SourceTable(
        file.place,
        names,
        len(rows),
        lambda i: pa.array([row[i] if i < len(row) else "" for row in rows], pa.string()),
        lambda row: f"{file.place}, line {numbers[row]}",
    )


def _words(text: str) -> list[str]:
    if '"' in text or "|" in text:
        return [word.strip('"') for word in _WORD.findall(text)]
    return text.split()


def _fields(text: str) -> list[str]:
    return _MARKS.split(text) if _MARKS.search(text) else _words(text)


def _find_header(lines: Lines, records: Lines, smiles: list[str], known: list[str]) -> int:
    """Find the number of the header's line, or 0 if there is no header.

    It is the line above the molecules that has the most known column names, one of them for the
    SMILES.
    """
    scores = {}
    for line, text in islice(lines.items(), HEADER_WITHIN):
        cells = _fields(text.lstrip("# "))
        if line in records and looks_like_smiles(re.split(r"[\s,;]", text)[0].strip('"')):
            break
        names = {plain_name(cell.strip('" ')) for cell in cells}
        if names.isdisjoint(map(plain_name, smiles)):
            continue
        # A comment may mention SMILES without being a header.
        below = next((record for number, record in records.items() if number > line), "")
        if line in records or len(cells) == len(_fields(re.sub(_BLOCK, "", below))):
            scores[line] = (line in records, len(names.intersection(map(plain_name, known))))
    return max(scores, key=scores.__getitem__, default=0)


def _under_header(text: str, names: list[str], file: File, line: int) -> list[str]:
    """Split a line under a header that is separated by spaces. Spare words belong to the name."""
    fields = text.split("\t") if text.count("\t") == len(names) - 1 > 0 else _words(text)
    if (spare := len(fields) - len(names)) > 0:
        plain = [plain_name(name) for name in names]
        if "name" not in plain:
            raise InputError(
                f"{file.place}, line {line}: has {len(fields)} fields, but the header has "
                f"{len(names)}. Name every column, or part the fields with tabs."
            )
        name = slice(plain.index("name"), plain.index("name") + spare + 1)
        fields[name] = [" ".join(fields[name])]
    return fields


def _without_header(records: Lines, file: File, options: DataOptions) -> list[list[str]]:
    """Split each line into a SMILES, its name and any further fields."""
    whole = "".join(records.values())
    if not any(mark in whole for mark in '|,;"'):
        # Most files hold a SMILES and one word a line, which is quickly split.
        rows = list(map(str.split, records.values()))
        if set(map(len, rows)) in ({1}, {2}) and "\t\t" not in whole:
            return rows
    parts = [match.groups("") for match in map(_LINE.match, records.values()) if match]
    smiles = [
        f"{text} {block.lstrip()}" if block and options.version > 1 else text
        for text, block, _, _ in parts
    ]
    if any("\t" in rest.rstrip() for *_, rest in parts):
        fields = [rest.rstrip().split("\t") for *_, rest in parts]
    elif 2 * sum(bool(mark) for _, _, mark, _ in parts) > len(parts):
        fields = [
            next(csv.reader([rest], delimiter=mark or "\t", skipinitialspace=True))
            for *_, mark, rest in parts
        ]
    else:
        words = [_words(rest) for *_, rest in parts]
        fields = _name_and_values(words, list(records), file, options)
    return [[text, *rest] for text, rest in zip(smiles, fields, strict=True)]


def _name_and_values(
    rows: list[list[str]], lines: list[int], file: File, options: DataOptions
) -> list[list[str]]:
    """Tell names from values, where spaces separate both the fields and the words of a name.

    If all lines have as many words, each is a field. Otherwise the values are the last words, as
    far as they are numbers or classes.
    """
    lengths = set(map(len, rows))
    if max(lengths, default=0) < 2:
        return rows
    if len(lengths) == 1:
        first = {row[0] for row in rows}
        # As in "compound 1" and "compound 2", one word for all is only the start of a name.
        size = 2 if len(rows) > len(first) == 1 and as_number(first.pop()) is None else 1
        return [[" ".join(row[:size]), *row[size:]] for row in rows]

    classes: set[str] = set()
    for place in range(1, min(lengths)):
        if 2 * len(words := {row[-place] for row in rows}) <= len(rows):
            classes |= words

    def is_value(word: str) -> bool:
        return word in classes or is_gap(word) or as_number(word.replace(",", ".")) is not None

    counts = [len(list(takewhile(is_value, row[:0:-1]))) for row in rows]
    usual = Counter(counts).most_common(1)[0][0]
    fields = []
    for line, row, count in zip(lines, rows, counts, strict=True):
        if usual and count not in (0, usual) and not options.unlabelled:
            raise InputError(
                f"{file.place}, line {line}: cannot tell the name from the values in "
                f"{' '.join(row)[:60]!r}, since most lines end in {usual} of them. Part the fields "
                "with tabs, or add a header."
            )
        size = len(row) - min(count, usual)
        fields.append([" ".join(row[:size]), *row[size:]])
    return fields
