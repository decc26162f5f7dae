"""Which fits an ensemble averages, and how much each counts, from validation losses alone."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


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
