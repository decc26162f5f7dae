"""Limits, progress, interruption and the cache."""

import multiprocessing
import signal
import threading

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cosgnn.data.packing import pack_graphs
from cosgnn.errors import InputError
from cosgnn.structure import cliques, compute
from cosgnn.structure.cache import cached_structure
from cosgnn.structure.compute import compute_structure
from tests.structure.oracle import pack


def explosive(parts):
    """Has 3 ** parts maximal cliques."""
    return nx.complete_multipartite_graph(*[3] * parts)


def test_clique_explosion_is_refused_by_index():
    graphs = pack([nx.path_graph(3), nx.complete_graph(9), explosive(25)])
    with pytest.raises(InputError, match=r"Graph 2 .*75 nodes.*--no-cliques"):
        compute_structure(graphs)
    assert compute_structure(graphs, cliques=False).node[-1, 0] == 72


def test_the_first_explosive_graph_is_named_whatever_the_timing(monkeypatch):
    monkeypatch.setattr(cliques, "WORK_LIMIT", 1_000_000)
    monkeypatch.setattr(compute, "_JOB_SIZE", 500)
    graphs = pack([explosive(7)] * 20 + [explosive(size) for size in (14, 30, 12, 20)])
    for threads in (1, 4):
        with pytest.raises(InputError, match="Graph 20 "):
            compute_structure(graphs, threads=threads)


def test_millions_of_cliques_are_still_counted():
    assert set(compute_structure(pack([explosive(14)])).node[:, 3]) == {3**13}


def test_dense_collaboration_graph_is_far_from_the_limit(monkeypatch):
    """An author's network, as large as the largest in COLLAB: 492 nodes and 40,000 edges."""
    monkeypatch.setattr(cliques, "WORK_LIMIT", cliques.WORK_LIMIT // 10)
    random = np.random.default_rng(0)
    matrix = np.zeros((492, 492), bool)
    matrix[0] = True
    for size in (240, 130, 90, 60, *random.integers(2, 15, 300)):
        authors = random.choice(492, size, replace=False)
        matrix[np.ix_(authors, authors)] = True
    graphs, _ = pack_graphs([492], np.argwhere(matrix))
    assert len(graphs.neighbours) > 2 * 40_000
    assert compute_structure(graphs).graph[0, 1] >= 240


def test_oversized_graph_is_refused_at_once():
    graphs, _ = pack_graphs([2, compute.MAX_NODES + 1], np.array([[0, 1]]))
    with pytest.raises(InputError, match=r"Graph 1 .*500,001 nodes.* up to 500,000"):
        compute_structure(graphs)


def test_progress_moves_within_one_large_graph():
    reports = []
    graphs = pack([nx.star_graph(20_000)])
    compute_structure(graphs, progress=lambda *report: reports.append(report))
    assert len(reports) > 1
    assert reports == [(done + 1, len(reports)) for done in range(len(reports))]


def test_ctrl_c_stops_a_search_that_would_never_end(monkeypatch):
    compute_structure(pack([explosive(3)]))
    monkeypatch.setattr(cliques, "WORK_LIMIT", 2**62)
    graphs = pack([explosive(40)])
    before = set(threading.enumerate())
    interrupt = threading.Timer(0.2, signal.pthread_kill, [threading.get_ident(), signal.SIGINT])
    # A test run that was started in the background ignores SIGINT.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        interrupt.start()
        compute_structure(graphs)
    signal.signal(signal.SIGINT, handler)
    interrupt.join()
    assert set(threading.enumerate()) <= before


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_works_in_a_process_forked_after_use():
    graphs = pack([nx.cycle_graph(3000)])
    expected = compute_structure(graphs)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        forked = pool.apply_async(compute_structure, [graphs]).get(60)
    assert_array_equal(forked.graph, expected.graph)


def test_cache_follows_the_edges(tmp_path, monkeypatch):
    monkeypatch.setenv("COSGNN_CACHE", str(tmp_path))

    def is_computed(network, cliques=True):
        reports, graphs = [], pack([network])
        cached = cached_structure(graphs, cliques, lambda *report: reports.append(report))
        fresh = compute_structure(graphs, cliques)
        assert_array_equal(cached.node, fresh.node)
        assert_array_equal(cached.graph, fresh.graph)
        assert (cached.node_names, cached.graph_names) == (fresh.node_names, fresh.graph_names)
        return bool(reports)

    network = nx.cycle_graph(6)
    assert is_computed(network)
    assert not is_computed(network)
    assert is_computed(network, cliques=False)
    for entry in tmp_path.rglob("*.npz"):
        entry.write_bytes(entry.read_bytes()[:100])
    assert is_computed(network)
    network.add_edge(0, 2)
    assert is_computed(network)
