import tracemalloc

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cosgnn.data.dataset import Cleaning
from cosgnn.data.io.text import TextFile
from cosgnn.data.packing import pack_graphs
from cosgnn.data.readers.tu import read_tu
from cosgnn.data.readers.tu_files import find_tu_files


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=40))
def test_packing_agrees_with_dictionaries(listed):
    proper = [(row, edge) for row, edge in enumerate(listed) if edge[0] != edge[1]]
    forward = {edge: row for row, edge in reversed(proper)}
    expected = {edge[::-1]: row for edge, row in forward.items()} | forward

    graphs, cleaning = pack_graphs(
        [6], np.array(listed, np.int64).reshape(-1, 2), edge_labels=np.arange(len(listed))[:, None]
    )

    near = np.repeat(np.arange(6), np.diff(graphs.edge_ptr))
    edges = zip(near, graphs.neighbours, strict=True)
    assert list(zip(edges, graphs.edge_labels[:, 0], strict=True)) == sorted(expected.items())
    assert cleaning == Cleaning(
        self_loops=len(listed) - len(proper),
        duplicate_edges=len(proper) - len(forward),
        one_way_edges=len(expected) - len(forward),
    )


def test_reading_takes_under_twenty_bytes_an_edge(tmp_path):
    lines = 3_000_000
    for part, text in {
        "A": "1,2\n" * lines,
        "graph_indicator": "1\n1\n",
        "graph_labels": "0",
    }.items():
        (tmp_path / f"X_{part}.txt").write_text(text)
    tracemalloc.start()
    try:
        dataset = read_tu(find_tu_files(tmp_path))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert dataset.cleaning.duplicate_edges == lines - 1
    assert peak < 20 * lines


def test_ids_widen_when_a_late_one_needs_it(monkeypatch):
    monkeypatch.setattr("cosgnn.data.io.text._BLOCK_BYTES", 2)
    ids = TextFile("ids", b"1,2\n\n3,4\n5,4294967297").ids()
    assert ids.tolist() == [[1, 2], [3, 4], [5, 2**32 + 1]]
