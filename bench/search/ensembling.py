"""Which fits an ensemble averages, and how much each counts, from validation results alone."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_ROUNDING = 1e-5


@dataclass(frozen=True, kw_only=True)
class Rule:
    """A run records its rule, so that a later release's defaults do not change its scores."""

    fits_per_method: int = 3
    sharpness: float = 0.25
    floor: float = 0.01
    """A fit with less than this share of the heaviest one's weight is left out."""

    def weights(self, losses: Sequence[float], owners: Sequence[object], graphs: int) -> NDArray:
        """A weight for each fit, summing to 1; all are 0 if no loss is finite.

        Args:
            owners: The method of each fit.
            graphs: The size of the validation set.
        """
        loss = np.array(losses, dtype=float)
        weights = np.zeros(len(loss))
        kept: dict[object, list[int]] = {}
        for fit in np.argsort(loss, kind="stable"):
            if math.isfinite(loss[fit]):
                kept.setdefault(owners[fit], []).append(fit)
        if not (fits := [fit for own in kept.values() for fit in own[: self.fits_per_method]]):
            return weights
        # A ratio has no unit, and the noise of a mean loss falls with the root of the graphs.
        loss = loss[fits].clip(min=np.finfo(np.float32).eps)
        weights[fits] = (loss.min() / loss) ** (self.sharpness * math.sqrt(graphs))
        weights[weights < self.floor] = 0
        return weights / weights.sum()


def blend(members: Iterable[tuple[NDArray, float]]) -> NDArray:
    """The weighted sum of predictions, in double precision."""
    return sum((weight * predicted.astype(float) for predicted, weight in members), np.zeros(()))


def ranked(scores: NDArray, reference: Sequence[float]) -> NDArray:
    """Each score's rank in a sorted reference, from 0 to 1. Without one, the scores as they are.

    Ranks are interpolated, and go on rising past the reference's ends, so no two scores merge.
    """
    if not (count := len(reference)):
        return scores
    known = np.array(reference)
    # Copies of a graph may differ by rounding, and must still count as a tie.
    starts = np.flatnonzero(np.diff(known, prepend=-np.inf) > _ROUNDING * np.abs(known))
    knots, ranks = known[starts], (starts + 1 + np.append(starts[1:], count)) / 2
    beyond = scores - scores.astype(float).clip(knots[0], knots[-1])
    unit = np.ptp(knots) or abs(knots[0]) or 1
    return (np.interp(scores, knots, ranks) + beyond / (np.abs(beyond) + unit)) / (count + 1)
