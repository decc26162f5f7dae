"""The checks behind each level of a GPU. `cosgnn.gpu.verdict` runs this file as a program."""

import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cosgnn import ops
from cosgnn.data.graphs import Graphs
from cosgnn.data.packing import pack_local_edges
from cosgnn.data.prepared import Prepared
from cosgnn.data.splits import Split
from cosgnn.errors import summary
from cosgnn.gpu import verdict
from cosgnn.gpu.levels import Level, Verdict
from cosgnn.nn.batch import GraphBatch
from cosgnn.nn.encoder import FeatureEncoder
from cosgnn.training.device.settings import fit_settings
from cosgnn.training.device.store import DeviceStore
from cosgnn.training.engine import Engine
from cosgnn.training.model.adam import FlatAdam
from cosgnn.training.scorers import ClassScorer
from cosgnn.training.spec import FitResult, FitSpec, TrainConfig

WIDTHS = (1, 64, 65)
"""Triton compiles one channel and whole tiles as cases of their own; 65 spills into a second."""
TOLERANCE = 2e-4
GRAPHS = 48


class CheckFailed(Exception):
    pass


def run_checks(device: torch.device, index: int) -> None:
    """Print a line for each level that is passed, and one for the first that is not."""
    verdict.lower(index, Verdict(max(Level)))
    checks = (_check_product, _check_kernels, _check_graphs, _check_streams)
    for level, check in zip(list(Level)[1:], checks, strict=True):
        reasons = []
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", verdict.SlowerPathWarning)
            try:
                check(device)
            except Exception as error:
                reasons.append(str(error) if isinstance(error, CheckFailed) else summary(error))
        # A fallback may have hidden the fault, or may be what the check then tripped over.
        said = [w.message for w in caught if isinstance(w.message, verdict.SlowerPathWarning)]
        if reasons := [warning.reason for warning in said] + reasons:
            print(f"\n{verdict.FAILED}{reasons[0]}", flush=True)
            return
        print(f"\n{verdict.PASSED}{level.label}", flush=True)


def _require_close(name: str, found: Tensor, expected: Tensor) -> None:
    error = float((found.cpu() - expected.cpu()).abs().max())
    if not error <= TOLERANCE * max(float(expected.abs().max()), 1):
        raise CheckFailed(f"{name} is off by {error:.2g}")


def _check_product(device: torch.device) -> None:
    a, b = _random(2, 65, 65)
    with fit_settings(device, "float32"):
        _require_close("The product", a.to(device) @ b.to(device), a.double() @ b.double())


def _check_kernels(device: torch.device) -> None:
    store = _store(device)

    def results(level: Level) -> list[tuple[str, Tensor]]:
        with verdict.limited_to(level), fit_settings(device, "float32"):
            return list(_use_kernels(store))

    for (name, found), (_, expected) in zip(
        *map(results, (Level.KERNELS, Level.PLAIN)), strict=True
    ):
        _require_close(name, found.detach().double(), expected.detach().double())


def _store(device: torch.device) -> DeviceStore:
    return DeviceStore(Prepared(_graphs(), edge_rows=True), device, merge=True)


def _use_kernels(store: DeviceStore) -> Iterator[tuple[str, Tensor]]:
    """Every kernel's results and gradients, on a batch with hubs, twins, ties and padding."""
    raw = store.exact_batch(np.array([*range(12), store.spare_graph]), padding=70)
    batch, device = raw.graphs, store.device
    yield from (("locate", t) for t in (*batch.adjacency[:2], *batch.segments, batch.degree))
    encoder = FeatureEncoder(batch.x[:9], raw.node_labels[:9], batch.segments.weight[:9])
    yield "encode", encoder(batch.x, raw.node_labels)
    for width in WIDTHS:
        for name, operation in _operations(batch, width).items():
            x = _random(len(batch.x), width).mul(2).round().to(device).requires_grad_()
            pair = _random(2, width, seed=1).to(device).requires_grad_()
            out = operation(x, pair)
            probe = _random(*out.shape, seed=2).to(device)
            gradients = torch.autograd.grad(out, (x, pair), probe, materialize_grads=True)
            yield from ((f"{name} at width {width}", result) for result in (out, *gradients))
    layer = torch.nn.ParameterList([_random(65, 33).to(device)])
    optimiser = FlatAdam(layer, averaging=0.9)
    for decoupled in (False, True, False):
        optimiser.set_rates(0.1, 0.1, decoupled=decoupled)
        optimiser.backward(layer[0].square().sum())
        optimiser.step()
    yield "adam", optimiser.state.clone()
    optimiser.show_average(True)
    yield "the weight average", optimiser.state


def _operations(batch: GraphBatch, width: int) -> dict[str, Callable[[Tensor, Tensor], Tensor]]:
    """Each takes node rows, [R, width], and parameters, [2, width]."""
    edges, segments, factor = batch.adjacency, batch.segments, (batch.degree + 1).rsqrt()
    key, running = segments.ptr[1:2].clone(), batch.x.new_ones((3, width))
    as_one = ops.Segments(segments.ptr[[0, -1]], (segments.weight == 0).long(), segments.weight)
    scaled: dict[str, Any] = {"before": factor, "after": factor, "cross_streams": width % 2 == 0}
    rows = batch.edge_rows
    assert rows

    def messages(x: Tensor) -> Tensor:
        return ops.gather(rows, near=x, far=2 * x, own=ops.gather(rows, far=x), relu=True)

    return {
        "edge_sum": lambda x, _: ops.edge_sum(messages(x), rows),
        "edge_statistics": lambda x, _: ops.edge_statistics(messages(x), rows, batch.degree),
        "dropout": lambda x, _: ops.dropout(x, 0.25, key, x),
        "batch_norm": lambda x, pair: ops.batch_norm(x, segments.weight, pair, running, True),
        "neighbour_sum": lambda x, _: ops.neighbour_sum(x, edges, self_loops=True, **scaled),
        "attend": lambda x, pair: ops.attend(x[:, None], (x @ pair.T / width)[:, None], edges),
        "max pooling": lambda x, _: ops.pool(x, segments, "max"),
        "mean pooling": lambda x, _: ops.pool(x, segments, "mean"),
        "pooling of large graphs": lambda x, _: ops.pool(x, as_one, "mean"),
        "bias_relu": lambda x, pair: ops.bias_relu(x, pair[0], 0.25, key),
        "norm_relu": lambda x, pair: ops.norm_relu(x, segments.weight, pair, running, True),
        "norm_relu's running moments": lambda x, pair: x[:3] + running,
    }


def _check_graphs(device: torch.device) -> None:
    specs = [_spec("models.gin:GIN", 0, 3), _spec("models.gat:GAT", 1, 3)]
    replayed = list(_engine(device, Level.GRAPHS).run(specs))
    _require_equal(replayed, list(_engine(device, Level.KERNELS).run(specs)))
    if not all(result.recorded for result in replayed):
        raise CheckFailed("A step could not be recorded")


def _check_streams(device: torch.device) -> None:
    """Four fits at once. The first is destroyed while the rest run, and a fifth reuses one."""
    specs = [_spec("models.gin:GIN", seed, epochs) for seed, epochs in enumerate((2, 6, 7, 8, 3))]
    engine, together = _engine(device, Level.STREAMS), list[FitResult]()
    for result in engine.run(specs[:4]):
        if not together:
            engine.release()
        together.append(result)
    together += engine.run(specs[4:])
    alone = [result for spec in specs for result in _engine(device, Level.GRAPHS).run([spec])]
    _require_equal(sorted(together, key=lambda result: result.key), alone)


def _require_equal(found: list[FitResult], expected: list[FitResult]) -> None:
    for one, other in zip(found, expected, strict=True):
        if reason := one.reason or other.reason:
            raise CheckFailed(" ".join(reason.split()))
        if one.curves != other.curves:
            raise CheckFailed("The curves differ")


def _engine(device: torch.device, level: Level) -> Engine:
    return Engine(_graphs(), np.arange(GRAPHS) % 2, ClassScorer(2), device=str(device), level=level)


def _spec(network: str, seed: int, epochs: int) -> FitSpec:
    train, validation, test = np.split(np.arange(GRAPHS), [GRAPHS - 12, GRAPHS - 6])
    return FitSpec(
        key=str(seed),
        network=f"cosgnn.nn.{network}",
        options={"num_layers": 2},
        split=Split(train=train, validation={"validation": validation}, test={"test": test}),
        config=TrainConfig(batch_size=8, epochs=epochs, lr=0.01, averaging=0.5),
        seed=seed,
    )


def _graphs() -> Graphs:
    """A hub, a clique, a lone node, and random graphs."""
    rng = np.random.default_rng(0)
    sizes = [200, 20, 1, *rng.integers(5, 40, GRAPHS - 3)]
    edges = [
        np.array([(0, leaf) for leaf in range(1, 200)]),
        np.array(list(combinations(range(20), 2))),
        *(rng.integers(size, size=(size, 2)) for size in sizes[2:]),
    ]
    graphs, _ = pack_local_edges(sizes, list(map(len, edges)), np.concatenate(edges))
    # The hub's leaves have so many labels that most stay apart, and some merge.
    kinds = np.where(np.arange(graphs.num_nodes) < 200, 150, 2)[:, None]
    labels = rng.integers(kinds, size=(graphs.num_nodes, 1))
    return replace(
        graphs,
        node_labels=np.hstack([labels % 5, labels % 3]),
        node_attributes=np.sin(labels, dtype=np.float32),
    )


def _random(*shape: int, seed: int = 0) -> Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


if __name__ == "__main__":
    run_checks(torch.device("cuda", int(sys.argv[1])), int(sys.argv[1]))
