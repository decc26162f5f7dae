"""Reads what `configure_optimizers` returns, in Lightning's forms, and steps its schedulers."""

import inspect
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from torch.optim import Optimizer
from torch.optim.lr_scheduler import ReduceLROnPlateau

from cosgnn.errors import InputError, suggest

_OPTIMISER_KEYS = ("optimizer", "lr_scheduler", "monitor")
_SCHEDULER_KEYS = (
    *("scheduler", "interval", "frequency", "monitor"),
    *("reduce_on_plateau", "strict", "name"),  # These are Lightning's, and change nothing here.
)
_FORMS = (
    "Return an optimiser, (optimiser, scheduler), or "
    '{"optimizer": ..., "lr_scheduler": {"scheduler": ..., "interval": "step"}}.'
)


@dataclass(frozen=True)
class Schedule:
    """A scheduler, which is stepped after every `frequency` steps or epochs."""

    scheduler: Any
    interval: str = "epoch"
    frequency: int = 1
    monitor: str = ""

    @property
    def watches(self) -> str:
        """For a `ReduceLROnPlateau`: "train_loss", or the validation "loss" or "score"."""
        if not isinstance(self.scheduler, ReduceLROnPlateau):
            return ""
        if not (monitor := self.monitor.lower()):
            return "loss" if self.scheduler.mode == "min" else "score"
        return "train_loss" if "train" in monitor else "loss" if "loss" in monitor else "score"

    def advance(self, interval: str, count: int, **figures: float) -> None:
        """Step it if it is due after so many steps or epochs."""
        if interval == self.interval and count % self.frequency == 0:
            self.scheduler.step(*([figures[self.watches]] if self.watches else []))

    def follow(self, higher_is_better: bool) -> None:
        """The score is in each data set's own metric, which decides what a gain is."""
        if self.watches == "score":
            self.scheduler.mode = "max" if higher_is_better else "min"
            self.scheduler.best = -math.inf if higher_is_better else math.inf

    def check(self, epochs: int, steps_per_epoch: int) -> None:
        kind = type(self.scheduler).__name__
        if self.interval not in ("epoch", "step"):
            raise _refusal(f'the interval {self.interval!r}. Use "epoch" or "step".')
        if type(self.frequency) is not int or self.frequency < 1:
            raise _refusal(f"the frequency {self.frequency!r}. Use a whole number of at least 1.")
        if self.watches and self.interval == "step":
            raise _refusal(f'{kind} with the interval "step", but validation follows each epoch.')
        if "train" in self.monitor.lower() and "loss" not in self.monitor.lower():
            raise _refusal(f'the monitor {self.monitor!r}. Use "val_loss" or "train_loss".')
        if "loss" in self.watches and self.scheduler.mode != "min":
            raise _refusal(f'{kind} that waits for the loss to rise. Give it mode="min".')
        steps = epochs * steps_per_epoch
        needed = (steps if self.interval == "step" else epochs) // self.frequency
        length = getattr(self.scheduler, "total_steps", needed)
        if length < needed or (length == steps > needed and self.interval == "epoch"):
            raise _refusal(
                f"{kind} of {length:,} steps, which would be stepped {needed:,} times. Take the "
                'argument total_steps, and return it as {"scheduler": ..., "interval": "step"}.'
            )


def read_returned(returned: Any) -> tuple[list[Optimizer], list[Schedule]]:
    """Several optimisers are all stepped on the one loss."""
    found = list(_parts(returned))
    optimisers = [part for part in found if isinstance(part, Optimizer)]
    schedules = [part for part in found if isinstance(part, Schedule)]
    if not optimisers:
        raise _refusal(f"no optimiser. {_FORMS}")
    for optimiser in optimisers:
        closure = inspect.signature(optimiser.step).parameters.get("closure")
        if closure and closure.default is closure.empty:
            raise _refusal(f"{type(optimiser).__name__}, which needs a closure. Use another.")
    for scheduler in (schedule.scheduler for schedule in schedules):
        if scheduler.optimizer not in optimisers:
            raise _refusal(f"{type(scheduler).__name__} without its optimiser. Return that too.")
    return optimisers, schedules


def _parts(value: Any, monitor: str = "") -> Iterator[Optimizer | Schedule]:
    if isinstance(value, Optimizer):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _parts(item, monitor)
    elif isinstance(value, Mapping):
        keys = _OPTIMISER_KEYS if "optimizer" in value else _SCHEDULER_KEYS
        if not value.keys() & {"optimizer", "scheduler"}:
            raise _refusal(f"a dict with the keys {list(value)}. {_FORMS}")
        for key in (key for key in value if key not in keys):
            hint = _FORMS if key in _SCHEDULER_KEYS else suggest(key, keys)
            raise _refusal(f"a dict with the key {key!r} beside {keys[0]!r}. {hint}")
        monitor = str(value.get("monitor") or monitor)
        if "optimizer" in value:
            yield from _parts([value["optimizer"], value.get("lr_scheduler")], monitor)
        else:
            timing = {key: value[key] for key in ("interval", "frequency") if key in value}
            yield _schedule(value["scheduler"], monitor=monitor, **timing)
    elif value is not None:
        yield _schedule(value, monitor=monitor)


def _schedule(scheduler: Any, **settings: Any) -> Schedule:
    if not (hasattr(scheduler, "step") and hasattr(scheduler, "optimizer")):
        what = f"the class {scheduler.__name__}" if isinstance(scheduler, type) else None
        raise _refusal(f"{what or f'a {type(scheduler).__name__}'}. {_FORMS}")
    return Schedule(scheduler, **settings)


def _refusal(text: str) -> InputError:
    return InputError(f"configure_optimizers returned {text}")
