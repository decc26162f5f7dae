"""One pass over a list of graphs, batch by batch, run eagerly or replayed from recorded steps."""

import math
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cosgnn.progress import note_progress
from cosgnn.training.device.store import DeviceStore, RawBatch
from cosgnn.training.device.streams import Stream


class Part(NamedTuple):
    """A batch, or one piece of a batch that is too large to run at once."""

    batch: RawBatch
    graph_ids: Tensor
    share: float
    """Of the batch's graphs."""
    batch_ids: Tensor
    """The graphs of all of the batch's parts."""


Step = Callable[[Iterable[Part]], Tensor]
"""From a batch's parts to its result: a number, or a row for each graph."""

Size = tuple[int, int]
"""The node rows and the edge rows of a batch."""


PART_BYTES = 2**30
STEPS_PER_TURN = 8
"""On a GPU, a fit queues this many steps before another may."""


def bucket(rows: int, on_gpu: bool) -> int:
    """Round a number of rows up to one of a few sizes, each of which is recorded once.

    A GPU's sizes are further apart, as its padding is nearly free and its recordings cost more.
    """
    least, per_doubling = (1024, 4) if on_gpu else (64, 8)
    unit = max(least, 2 ** (rows.bit_length() - 1) // per_doubling) if rows else least
    return unit * max(math.ceil(rows / unit), 1)


class Pass:
    """Runs a step on every batch and collects the results on the device.

    A step reads its graphs from a plan on the device and moves a cursor on, so that a recorded one
    can be replayed with no input.

    Args:
        result_shape: Of a full batch's result.
        graph_bytes: The memory that each graph takes, if batches may have to run in parts.
        padded: Give batches a few fixed shapes. A padded step computes the same bits whether it is
            replayed or not, so no result depends on what could be recorded. A batch that must run
            in parts is not padded.
        always_sets_mode: Even a pass that only replays calls `train` or `eval`, as a user's model
            may have put a schedule there.
        min_uses: A shape is recorded once it is known to come up so often.
    """

    def __init__(
        self,
        store: DeviceStore,
        stream: Stream,
        batch_size: int,
        result_shape: tuple[int, ...],
        *,
        graph_bytes: np.ndarray | None,
        padded: bool,
        always_sets_mode: bool = False,
        min_uses: int = 2,
    ) -> None:
        self.store, self.stream, self.batch_size, self.padded = store, stream, batch_size, padded
        self._graph_bytes, self._min_uses = graph_bytes, min_uses
        self._always_sets_mode = always_sets_mode
        self._uses: Counter[Size] = Counter()
        self.replays: dict[Size, Callable[[], None] | str] = {}
        """The recorded step of each size, or why there is none."""
        capacity = math.ceil(store.spare_graph / batch_size)
        # The cursor lies before the plan, so that one upload sets both.
        self._orders = torch.empty(
            (1 + capacity, 2, batch_size + 1), dtype=torch.int64, device=store.device
        )
        self._cursor, self._plan = self._orders[0, 0, :1], self._orders[1:]
        self._results = torch.empty((capacity, *result_shape), device=store.device)

    @property
    def nbytes(self) -> int:
        return self._orders.nbytes + self._results.nbytes

    def run(
        self,
        step: Step,
        graphs: NDArray[np.int64],
        set_mode: Callable[[], object],
        after_step: Callable[[], None] = lambda: None,
    ) -> Generator[None, None, np.ndarray]:
        """Queue the steps, yielding now and then; `step` must be the same in every call.

        Args:
            set_mode: Readies the model for `step`.
            after_step: Follows each step, and is never recorded.

        Returns:
            [steps, *result_shape], valid once the stream is no longer busy.
        """
        steps = math.ceil(len(graphs) / self.batch_size)
        batches = np.full((1 + steps, self.batch_size), self.store.spare_graph)
        batches[1:].flat[: len(graphs)] = graphs
        orders = self.store.plan(batches)
        orders[0] = 0
        self.stream.upload(orders, self._orders[: 1 + steps])
        whole = [self.padded] * steps
        if self.padded and self._graph_bytes is not None:
            whole = (self._graph_bytes[batches[1:]].sum(axis=1) <= PART_BYTES).tolist()
        counts = orders[1:, 1, -1], self.store.graph_edges[batches[1:]].sum(axis=1)
        sizes = list(zip(*(self._buckets(c.tolist(), len(graphs)) for c in counts), strict=True))
        self._uses.update(compress(sizes, whole))
        replays_only = all(whole) and all(callable(self.replays.get(size)) for size in sizes)
        if self._always_sets_mode or not replays_only:
            set_mode()
        for index in range(steps):
            note_progress()
            if whole[index]:
                self._run_padded(step, sizes[index])
            else:
                batch = graphs[index * self.batch_size : (index + 1) * self.batch_size]
                self._run_step(step, self._divide(batch))
            after_step()
            if self.stream.asynchronous and index % STEPS_PER_TURN == STEPS_PER_TURN - 1:
                yield
        return self.stream.download(self._results[:steps])

    def _buckets(self, rows: list[int], graphs: int) -> list[int]:
        on_gpu = self.stream.asynchronous
        # There, smaller batches share the usual one's recording.
        usual = sum(rows) * min(self.batch_size, graphs) // max(graphs, 1) if on_gpu else 0
        return [bucket(max(count, usual), on_gpu) for count in rows]

    def _run_padded(self, step: Step, size: Size) -> None:
        replay, whole = self.replays.get(size), [(0, self.batch_size, size)]
        if callable(replay):
            replay()
        elif replay is None and self.stream.replays and self._uses[size] >= self._min_uses:
            self.replays[size] = self.stream.record(lambda: self._run_step(step, whole))
        else:
            self._run_step(step, whole)

    def _divide(self, graphs: NDArray[np.int64]) -> list[tuple[int, int, Size]]:
        """Each part's first place in the batch, the one after its last, and its size."""
        cuts, held = [0], 0
        for place, size in enumerate(
            () if self._graph_bytes is None else self._graph_bytes[graphs]
        ):
            if held and held + size > PART_BYTES:
                cuts.append(place)
                held = 0
            held += size
        rows, edges = self.store.graph_rows[graphs], self.store.graph_edges[graphs]
        bounds = pairwise([*cuts, len(graphs)])
        return [(a, b, (int(rows[a:b].sum()), int(edges[a:b].sum()))) for a, b in bounds]

    def _run_step(self, step: Step, parts: list[tuple[int, int, Size]]) -> None:
        (ids, ptr), size = self._plan.index_select(0, self._cursor)[0], parts[-1][1]

        def gather(first: int, last: int, rows: Size) -> Part:
            own = ptr[first : last + 1] - ptr[first] if first else ptr[: last + 1]
            graph_ids = ids[first:last]
            batch = self.store.batch(graph_ids, own, *rows)
            return Part(batch, graph_ids, (last - first) / size, ids[:size])

        result = step(gather(*part) for part in parts)[None]
        target = self._results if result.dim() == 1 else self._results[:, : result.shape[1]]
        target.index_copy_(0, self._cursor, result)
        self._cursor += 1


def finish[T](work: Generator[None, None, T]) -> T:
    """Run a pass or a fit to its end, without turns for others."""
    while True:
        try:
            next(work)
        except StopIteration as stop:
            return stop.value


def join(results: list[Tensor]) -> Tensor:
    """The rows of a batch's parts. `torch.cat` would copy a single one."""
    return results[0] if len(results) == 1 else torch.cat(results)
