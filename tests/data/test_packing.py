import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cosgnn.data.dataset import Cleaning
from cosgnn.data.packing import pack_graphs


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
