"""Median stopping. The bars are fixed before a round starts, from that search's earlier rounds."""

import math
from collections.abc import Sequence

from bench.fits import Outcome
from bench.search.protocol import Protocol

MIN_EPOCHS = 5
"""Before this, a score says more about the learning rate than about the configuration."""
MIN_RIVALS = 3


def rungs(epochs: int) -> list[int]:
    """The epochs after which a fit may be pruned."""
    return [epochs // share for share in (8, 4, 2) if epochs // share >= MIN_EPOCHS]


def pruning_bars(history: Sequence[Outcome], protocol: Protocol) -> dict[int, float]:
    """For each rung, the median best-so-far score of the earlier fits that got there.

    A bar is a score that an earlier fit reached, so a pruned fit was behind one that was not.
    """
    bars = {}
    signed = protocol.metric.signed
    # One validation set's score would prune fits that another set would have chosen.
    prunes = protocol.pruning and len(protocol.validation_sets) == 1
    for rung in rungs(protocol.epochs) if prunes else []:
        rivals = [
            max(outcome.scores[:rung].tolist(), key=signed)
            for outcome in history
            if (outcome.status == "done" and outcome.epochs)
            or (outcome.status == "pruned" and outcome.epochs >= rung)
        ]
        rivals = sorted((score for score in rivals if not math.isnan(score)), key=signed)
        if len(rivals) >= MIN_RIVALS:
            bars[rung] = rivals[len(rivals) // 2]
    return bars
