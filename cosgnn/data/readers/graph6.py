"""McKay's graph6 format: a graph a line, without features or labels."""

from dataclasses import replace

import numpy as np

from cosgnn.data.dataset import Dataset
from cosgnn.data.graphs import Graphs, pointers, run_of
from cosgnn.data.io.files import File
from cosgnn.data.options import DataOptions
from cosgnn.data.packing import pack_graphs
from cosgnn.data.tabular.records import find_ids, join_records, record_names
from cosgnn.data.tabular.table import SourceTable
from cosgnn.data.tabular.table_files import read_table
from cosgnn.errors import InputError

GRAPH6_SUFFIXES = (".g6", ".graph6")

_ALPHABET = bytes(range(63, 127))


def read_graph6(name: str, file: File, label_file: File | None, options: DataOptions) -> Dataset:
    """The table of labels, if there is one, has a row for each graph in the same order."""
    texts = (text.strip().removeprefix(">>graph6<<") for text in file.read_text().split("\n"))
    lines = [(line, text.encode()) for line, text in enumerate(texts, 1) if text[:1] not in "#"]
    graphs, rejected = _decode([text for _, text in lines])

    def where(row: int) -> str:
        return f"{file.place}, line {lines[row][0]}"

    if not label_file or (options.unlabelled and not options.id_column):
        records = SourceTable(file.place, (), len(lines), [].__getitem__, where)
        return join_records(name, graphs, records, DataOptions(unlabelled=True), rejected=rejected)
    records = read_table(label_file, record_names(options))
    if records.length != len(lines):
        raise InputError(
            f"{label_file.place} has {records.length:,} rows under its header, but {file.place} "
            f"has {len(lines):,} graphs. Give a row for each, in the same order."
        )
    ids = find_ids(records, options, "id", "name")
    dataset = join_records(
        name,
        graphs,
        records,
        options.without_features(),
        rejected=rejected,
        ids=ids.strings() if ids else None,
    )
    moved = (s._replace(place=where(s.row)) if s.row in rejected else s for s in dataset.skipped)
    return replace(dataset, skipped=tuple(moved))


def _decode(texts: list[bytes]) -> tuple[Graphs, dict[int, str]]:
    """Decode all lines at once, which is over ten times faster than NetworkX.

    A line that is not graph6 gives a graph without nodes, and an entry that says why.
    """
    sizes, bodies, rejected = np.zeros(len(texts), np.int64), [b""] * len(texts), {}
    for row, text in enumerate(texts):
        # A character holds six bits. The first one, three or six give the number of nodes.
        start, stop = (2, 8) if text[:2] == b"~~" else (1, 4) if text[:1] == b"~" else (0, 1)
        size = 0
        for character in text[start:stop]:
            size = 64 * size + character - 63
        body = text[stop:]
        if text.translate(None, _ALPHABET) or len(body) != (size * (size - 1) // 2 + 5) // 6:
            other = {b":": "sparse6, ", b"&": "digraph6, "}.get(text[:1], "")
            rejected[row] = f"{other}not graph6"
        else:
            sizes[row], bodies[row] = size, body

    codes = np.frombuffer(b"".join(bodies), np.uint8) - 63
    lengths, filled = np.array(list(map(len, bodies)), np.int64), np.flatnonzero(codes)
    code, bit = np.divmod(np.flatnonzero(np.unpackbits(codes[filled]).view(bool)), 8)
    graph = np.arange(len(texts)).repeat(lengths)[filled][code]
    entry = (filled[code] - pointers(lengths)[graph]) * 6 + bit - 2
    # A graph's bits run over the upper triangle of its matrix, in which column v has v entries.
    heights = np.arange(sizes.max(initial=0))
    v, first_node = run_of(heights, entry), pointers(sizes)[graph]
    edges = np.column_stack([entry - pointers(heights)[v] + first_node, v + first_node])
    return pack_graphs(sizes, edges.compress(v < sizes[graph], axis=0))[0], rejected
