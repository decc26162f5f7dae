"""Checks a user's network against the plain path before its claims are relied on.

A false `merges_twins` or `capturable` raises nothing. It would just train another model.
"""

import copy
import warnings
from collections.abc import Callable
from functools import cache
from itertools import chain, repeat
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.overrides import TorchFunctionMode

from cosgnn.errors import machine_fault, summary
from cosgnn.gpu.verdict import SlowerPathWarning
from cosgnn.training.device import passes
from cosgnn.training.device.memory import is_out_of_memory
from cosgnn.training.device.randomness import Randomness
from cosgnn.training.device.recording.recorder import record
from cosgnn.training.device.settings import fit_settings
from cosgnn.training.device.store import DeviceStore, RawBatch
from cosgnn.training.model.building import Claims, Model
from cosgnn.training.model.moments import RunningMoments
from cosgnn.training.model.python_state import PythonState

GRAPHS = 16
MAX_ROWS = 4096
"""Fewer graphs are tried if they are large."""
OUTPUT_TOLERANCE, CHANGE_TOLERANCE = 1e-3, 1e-2
"""Of the relative error in the loss and predictions, and in the gradient and buffer steps."""


def check_claims(
    model: Model, claims: Claims, plain: DeviceStore, merged: DeviceStore, train: NDArray[np.int64]
) -> Claims:
    """The claims that hold on some training graphs. It reads no label, and leaves `model` alone."""
    graphs = _sample(model, plain, merged, train)

    def holds(claim: str, find_fault: Callable[[], str]) -> bool:
        try:
            fault = find_fault()
        except Exception as error:
            if is_out_of_memory(error) or machine_fault(error):
                raise
            fault = f"that raises {summary(error)}"
        if fault:
            warnings.warn(
                f"{type(model.network).__name__} sets {claim}, but {fault}. It runs without that, "
                f"and so more slowly. Set {claim} = False to silence this.",
                SlowerPathWarning,
                stacklevel=1,
            )
        return not fault

    @cache
    def expected() -> list[Tensor]:
        return _try(model, plain.exact_batch(graphs), len(graphs))

    def differs(batch: RawBatch, fault: str) -> str:
        return "" if _agree(_try(model, batch, len(graphs)), expected()) else fault

    def merging_fault() -> str:
        return differs(merged.exact_batch(graphs), "merging twins changes its results")

    def recording_fault() -> str:
        filled = np.append(graphs, np.full(len(graphs), store.spare_graph))
        padded = store.exact_batch(filled, int(store.graph_rows[graphs].sum()))
        return _replay_fault(model, store, graphs) or differs(padded, "padding changes its results")

    with fit_settings(plain.device, "float32"), Randomness(0, plain.device).active():
        model = copy.deepcopy(model)
        _disturb(model, 0)
        merges = claims.merges_twins and holds("merges_twins", merging_fault)
        store = merged if merges else plain
        return Claims(merges, claims.capturable and holds("capturable", recording_fault))


def _sample(
    model: Model, plain: DeviceStore, merged: DeviceStore, train: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Graphs from all over the training set, those with twins first."""
    shuffled = np.random.default_rng(0).permutation(train)
    has_twins = merged.graph_rows[shuffled] < plain.graph_rows[shuffled]
    graphs = shuffled[np.argsort(~has_twins, kind="stable")[:GRAPHS]]
    rows = plain.graph_rows[graphs]
    count = max(int((rows.cumsum() <= MAX_ROWS).sum()), 4)
    if (sizes := model.network.graph_bytes(rows)) is not None:  # Padding will double them.
        count = min(count, max(int((2 * sizes.cumsum() <= passes.PART_BYTES).sum()), 1))
    return graphs[:count]


@torch.no_grad()
def _disturb(model: Model, seed: int) -> None:
    """Move the weights a little, since a layer that starts at zero would hide all before it."""
    generator = torch.Generator().manual_seed(seed)
    for weight in (weight for weight in model.parameters() if weight.requires_grad):
        noise = 0.05 * torch.randn(weight.shape, generator=generator).to(weight.device)
        weight.add_(noise * weight.where(weight != 0, 1))  # This keeps each weight's sign.


def _try(model: Model, batch: RawBatch, graphs: int) -> list[Tensor]:
    with Randomness(0, batch.node_labels.device).active():
        return _results(copy.deepcopy(model), batch, graphs)


def _results(model: Model, batch: RawBatch, graphs: int) -> list[Tensor]:
    """A training step's loss, the predictions after it, its gradient, and how it moved each buffer.

    Only the first `graphs` of the batch count.
    """

    def criterion(outputs: Tensor) -> Tensor:
        own = outputs[:graphs].flatten()
        return (own * torch.arange(len(own), device=own.device).cos()).square().mean()

    weights = [weight for weight in model.parameters() if weight.requires_grad]
    before = [buffer.to(torch.float64, copy=True) for buffer in model.buffers()]
    with torch.enable_grad():
        loss = model.train().network.loss(model.encode(batch), criterion)
    gradients = torch.autograd.grad(loss, weights, materialize_grads=True)
    with torch.no_grad():
        predictions = model.eval()(batch)[:graphs]
        moves = [now.double() - was for now, was in zip(model.buffers(), before, strict=True)]
    return [loss.detach(), predictions, torch.cat([part.flatten() for part in gradients]), *moves]


def _agree(found: list[Tensor], expected: list[Tensor]) -> bool:
    tolerances = chain([OUTPUT_TOLERANCE] * 2, repeat(CHANGE_TOLERANCE))
    # A buffer that only rounding has moved agrees too.
    floors = chain([0.0] * 3, repeat(1e-6))
    return all(
        a.shape == b.shape
        and bool((a - b).norm() <= tolerance * b.norm() + floor * b.numel() ** 0.5)
        for a, b, tolerance, floor in zip(found, expected, tolerances, floors, strict=False)
    )


def _replay_fault(model: Model, store: DeviceStore, graphs: NDArray[np.int64]) -> str:
    """Record a step on half of the graphs, and replay it on the rest with other weights."""
    half = max(len(graphs) // 2, 1)
    plans = store.plan(halves := np.stack([graphs[:half], graphs[-half:]]))
    edges = int(store.graph_edges[halves].sum(axis=1).max())
    rows, plan = int(plans[:, 1, -1].max()), torch.tensor(plans[0], device=store.device)
    recorded, eager = copy.deepcopy(model).eval(), copy.deepcopy(model)

    def run(network: Model) -> list[Tensor]:
        return _results(network, store.batch(plan[0, :-1], plan[1], rows, edges), half)

    found = [torch.empty_like(result) for result in run(eager)]
    moments, before = RunningMoments(recorded), PythonState(recorded)
    with _HostReads() as reads:
        tape = record(lambda: _copy(run(recorded), found), store.device)
    if moments.ran_torch_norm:
        return "it trains a norm of torch's, which unlike NormRelu cannot be replayed"
    if isinstance(tape, str):
        return tape
    if reads.name:
        return f"it reads a tensor's values on the host ({reads.name})"
    if PythonState(recorded) != before:
        return "a step changes its attributes or draws from a generator of Python's or NumPy's"
    plan.copy_(torch.from_numpy(plans[1]))
    for each in (recorded, eager):
        _disturb(each, 1)
    tape.bind(torch.empty(tape.size, dtype=torch.uint8, device=store.device))()
    return "" if _agree(found, run(eager)) else "a replayed step differs from an eager one"


def _copy(results: list[Tensor], targets: list[Tensor]) -> None:
    for result, target in zip(results, targets, strict=True):
        target.copy_(result)


class _HostReads(TorchFunctionMode):
    """Notes the ways of reading a tensor that bypass the dispatcher, and so the recorder."""

    name = ""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "") in ("numpy", "tolist", "__array__", "data_ptr"):
            self.name = func.__name__
        return func(*args, **(kwargs or {}))
