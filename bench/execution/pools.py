"""The workers of one kind of device, with the searches that they serve."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from bench.execution.placement import Nodes, Placement
from bench.search.scheduler import BundleScheduler
from cosgnn.gpu.levels import MAX_FITS_AT_ONCE

FIRST_REQUEST = 8
"""An autoscaler is asked for this many more workers, or for as many again as there are."""


@dataclass(eq=False)
class Pool:
    placement: Placement
    scheduler: BundleScheduler
    slots: int = 0
    """The workers that the nodes now have room for."""

    @property
    def device(self) -> str:
        return self.placement.device

    @property
    def trials(self) -> int:
        """How many to keep going. Those beyond the slots wait, which an autoscaler acts on."""
        placement, wanted = self.placement, max(self.slots, 1)
        if placement.can_grow:
            useful = math.ceil(self.scheduler.width / (MAX_FITS_AT_ONCE if placement.gpus else 1))
            more = min(
                self.slots + max(self.slots, FIRST_REQUEST), placement.most or useful, useful
            )
            wanted = max(wanted, more)
        return wanted


def requests(pools: Sequence[Pool]) -> dict[str, dict[str, float]]:
    """What a worker of each device reserves.

    Beside CPU workers, one with a GPU reserves no CPU, since they could take all of its node's.
    `count_slots` leaves it its share instead.
    """
    found = {}
    for pool in pools:
        gpus, cpus = pool.placement.gpus, pool.placement.cpus
        found[pool.device] = {"CPU": 0 if gpus and pools[1:] else cpus, "GPU": gpus}
    return found


def count_slots(pools: Sequence[Pool], nodes: Nodes) -> None:
    """The first pool takes what it can use, and leaves the second at least one worker."""
    first, *others = [pool for pool in pools if not pool.scheduler.finished] or pools[:1]
    first.slots = first.placement.slots(nodes)
    for pool in others:
        if first.placement.most:
            first.slots = min(first.slots, first.placement.most - 1)
        room = pool.placement.slots(nodes)
        pool.slots = min(room, max(room - first.slots, 1))


class Totals:
    """How far all pools have come, in the terms of a `BundleScheduler`."""

    def __init__(self, pools: Sequence[Pool]) -> None:
        self._schedulers = [pool.scheduler for pool in pools]
        self.planned = sum(scheduler.planned for scheduler in self._schedulers)

    @property
    def remaining(self) -> int:
        return sum(scheduler.remaining for scheduler in self._schedulers)

    @property
    def running(self) -> int:
        return sum(scheduler.running for scheduler in self._schedulers)

    @property
    def failed(self) -> int:
        return sum(scheduler.failed for scheduler in self._schedulers)

    def seconds_left(self) -> float | None:
        known = (scheduler.seconds_left() for scheduler in self._schedulers)
        return max((seconds for seconds in known if seconds is not None), default=None)
