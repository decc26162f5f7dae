"""One pass over a list of graphs, batch by batch, run eagerly or replayed from captured steps."""

import math
from collections.abc import Callable, Generator, Iterable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cosgnn.training.lanes import Lane
from cosgnn.training.memory import is_out_of_memory
from cosgnn.training.store import DeviceStore, RawBatch


class Part(NamedTuple):
    """A batch, or one piece of a batch that is too large to run at once."""

    batch: RawBatch
    graph_ids: Tensor
    share: float
    """Of the batch's graphs."""


Step = Callable[[Iterable[Part]], Tensor]
"""From a batch's parts to its result: a number, or a row for each graph."""

PART_BYTES = 2**30

BUCKETS_PER_DOUBLING = 3
SMALLEST_BUCKET = 128


class CaptureError(RuntimeError):
    """A step that ran eagerly could not be captured."""


def bucket(rows: float) -> int:
    """Round a number of rows up to one of a few sizes, by at most about a quarter."""
    rung = math.ceil(BUCKETS_PER_DOUBLING * math.log2(max(rows, SMALLEST_BUCKET)))
    return 16 * math.ceil(2 ** (rung / BUCKETS_PER_DOUBLING) / 16)


class Pass:
    """Runs a step on every batch and collects the results on the device.

    A step reads its graphs from a plan on the device and moves a cursor on, so that a captured one
    needs nothing from the host.

    Args:
        store: The data set.
        lane: Where the work is queued.
        batch_size: Graphs in a batch.
        result_shape: Of one step.
        graph_bytes: A heavy model's memory for each graph of the store. Batches then run in parts.
        captured: Pad every batch to `batch_size` graphs and a bucket's number of rows, and replay
            each bucket's step.
    """

    def __init__(
        self,
        store: DeviceStore,
        lane: Lane,
        batch_size: int,
        result_shape: tuple[int, ...],
        *,
        graph_bytes: np.ndarray | None,
        captured: bool,
    ) -> None:
        self.store, self.lane, self.batch_size, self.captured = store, lane, batch_size, captured
        self._graph_bytes = graph_bytes
        self._replays: dict[int, Callable[[], None]] = {}
        capacity = math.ceil(store.spare_graph / batch_size)
        self._plan = torch.empty((capacity, batch_size + 1), dtype=torch.int64, device=store.device)
        self._results = torch.zeros((capacity, *result_shape), device=store.device)
        self._cursor = self._plan.new_zeros(1)

    def run(self, step: Step, graphs: NDArray[np.int64]) -> Generator[None, None, np.ndarray]:
        """Queue the steps, yielding after each; `step` must be the same in every call.

        Returns:
            [steps, *result_shape], valid once the lane is no longer busy.
        """
        steps = math.ceil(len(graphs) / self.batch_size)
        plan = np.full((steps, self.batch_size + 1), self.store.spare_graph)
        plan[:, :-1].flat[: len(graphs)] = graphs
        rows = self.store.graph_rows[plan].sum(axis=1)
        self.lane.upload(plan, self._plan[:steps])
        self._cursor.zero_()
        # Smaller batches share the usual one's bucket, as a capture costs many steps.
        usual = rows.sum() * min(1, self.batch_size / len(graphs))
        for index, num_rows in enumerate(rows.tolist()):
            if self.captured:
                self._replay(step, bucket(max(num_rows, usual)))
            else:
                batch = graphs[index * self.batch_size : (index + 1) * self.batch_size]
                self._run_step(step, self._divide(batch))
            yield
        return self.lane.download(self._results[:steps])

    def _replay(self, step: Step, num_rows: int) -> None:
        if num_rows in self._replays:
            self._replays[num_rows]()
            return
        # The first real step of a size is also the warm-up that capture needs.
        run = partial(self._run_step, step, [(0, self.batch_size, num_rows)])
        run()
        try:
            self._replays[num_rows] = self.lane.capture(run)
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise
            raise CaptureError(str(error)) from error

    def _divide(self, graphs: NDArray[np.int64]) -> list[tuple[int, int, int]]:
        """Each part's first place in the batch, the one after its last, and its rows."""
        cuts, held = [0], 0
        for place, size in enumerate(
            () if self._graph_bytes is None else self._graph_bytes[graphs]
        ):
            if held and held + size > PART_BYTES:
                cuts.append(place)
                held = 0
            held += size
        rows = self.store.graph_rows[graphs]
        return [(a, b, int(rows[a:b].sum())) for a, b in pairwise([*cuts, len(graphs)])]

    def _run_step(self, step: Step, parts: list[tuple[int, int, int]]) -> None:
        ids, size = self._plan.index_select(0, self._cursor)[0], parts[-1][1]
        # A part has no padding rows unless it is the whole batch, so any id may close its list.
        result = step(
            Part(self.store.batch(ids[a : b + 1], rows), ids[a:b], (b - a) / size)
            for a, b, rows in parts
        )[None]
        target = self._results if result.dim() == 1 else self._results[:, : result.shape[1]]
        target.index_copy_(0, self._cursor, result)
        self._cursor += 1
