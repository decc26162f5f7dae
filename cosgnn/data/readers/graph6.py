"""McKay's graph6 format: a graph a line, without features or labels."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from cosgnn.data.dataset import Dataset
from cosgnn.data.graphs import pointers
from cosgnn.data.io.files import File
from cosgnn.data.options import DataOptions
from cosgnn.data.packing import pack_graphs
from cosgnn.data.tabular.records import find_ids, join_records, record_names
from cosgnn.data.tabular.table import Table
from cosgnn.data.tabular.table_files import read_table, read_text
from cosgnn.errors import InputError

GRAPH6_SUFFIXES = (".g6", ".graph6")

_ALPHABET = bytes(range(63, 127))


def read_graph6(name: str, file: File, label_file: File | None, options: DataOptions) -> Dataset:
    """The table of labels, if there is one, has a row for each graph in the same order."""
    texts = (text.strip().removeprefix(">>graph6<<") for text in read_text(file).split("\n"))
    lines = [(line, text.encode()) for line, text in enumerate(texts, 1) if text[:1] not in "#"]
    sizes = np.zeros(len(lines), np.int64)
    by_size: dict[int, list[tuple[int, bytes]]] = defaultdict(list)
    rejected = {}
    for row, (_, text) in enumerate(lines):
        size, bits = _split(text)
        if text.translate(None, _ALPHABET) or len(bits) != (size * (size - 1) // 2 + 5) // 6:
            other = {b":": "sparse6, ", b"&": "digraph6, "}.get(text[:1], "")
            rejected[row] = f"{other}not graph6"
        else:
            sizes[row] = size
            by_size[size].append((row, bits))

    first_node = pointers(sizes)
    edges = [np.empty((0, 2), np.int64)]
    for size, members in by_size.items():
        rows, contents = zip(*members, strict=True)
        sixes = np.frombuffer(b"".join(contents), np.uint8).reshape(len(rows), -1) - 63
        member, position = np.nonzero(sixes)
        used, bit = np.nonzero(np.unpackbits(sixes[member, position, None], axis=1)[:, 2:])
        # The bits run over the upper triangle, column by column.
        pair, column_starts = position[used] * 6 + bit, pointers(np.arange(size))
        v = column_starts.searchsorted(pair, "right") - 1
        ends = np.column_stack([pair - column_starts[v], v])
        edges.append((ends + first_node[np.array(rows)[member[used]], None])[v < size])
    graphs, _ = pack_graphs(sizes, np.concatenate(edges))

    def where(row: int) -> str:
        return f"{file.place}, line {lines[row][0]}"

    if not label_file or (options.unlabelled and not options.id_column):
        records = Table(file.place, (), len(lines), [].__getitem__, where)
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


def _split(text: bytes) -> tuple[int, bytes]:
    """The number of nodes, and the rest."""
    start, stop = (2, 8) if text[:2] == b"~~" else (1, 4) if text[:1] == b"~" else (0, 1)
    size = 0
    for character in text[start:stop]:
        size = 64 * size + character - 63
    return size, text[stop:]
