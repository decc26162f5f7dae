"""What the ledger keeps of a large fit. A small one is kept whole.

The choice rests on the fit and on its search's earlier rounds, which are complete before it starts.
So it is the same in whatever order fits arrive, and nothing is ever deleted.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from bench.fits import Arrays, Outcome, pack, unpack
from bench.run.record import Record
from bench.run.storage.compact import pack_flags, round_probabilities
from bench.search.ensembling import Rule
from bench.search.protocol import ROUND

LARGE = 8_000_000
"""Bytes of one fit's predictions, or of one data set's labels."""
_PREDICTIONS = "predictions/"


def dataset_archive(arrays: Arrays) -> bytes:
    labels = arrays["labels"]
    if labels.nbytes <= LARGE:
        return pack(arrays)
    others = {name: array for name, array in arrays.items() if name != "labels"}
    return pack({**pack_flags("labels", labels), **others})


def fit_archive(
    archive: bytes, outcome: Outcome, search: Iterable[Outcome], record: Record
) -> bytes:
    """Of a large fit's predictions, only those on the test graphs that some budget may need.

    Args:
        search: The recorded fits of the same search.
    """
    arrays = dict(unpack(archive))
    predictions = {name: arrays.pop(name) for name in list(arrays) if name.startswith(_PREDICTIONS)}
    if sum(array.nbytes for array in predictions.values()) <= LARGE:
        return archive
    needed = needed_sets(outcome, search, record)
    # The errors of values and anomaly scores may be tiny beside their range, so those stay exact.
    task = record.task(outcome.search.dataset)
    may_round = task.predicts_probabilities
    for name, array in predictions.items():
        _, selected_on, split = name.split("/", 2)
        if selected_on in needed and (split != selected_on or task.blends_ranks):
            rounds = may_round and array.size and 0 <= array.min() <= array.max() <= 1
            arrays |= round_probabilities(name, array) if rounds else {name: array}
    return pack(arrays)


def needed_sets(outcome: Outcome, search: Iterable[Outcome], record: Record) -> list[str]:
    """The validation sets on which, at some budget, this fit may win or be in an ensemble."""
    if outcome.status != "done":
        return []
    protocol = record.protocol(outcome.search.dataset)
    ensemble_loss = record.task(outcome.search.dataset).ensemble_loss
    start = outcome.number // ROUND * ROUND
    rivals = [o for o in search if o.number < start and o.status == "done" and not o.repeat]
    # An ensemble may be added to the run later.
    places = max(rule.fits_per_method for rule in record.ensembles.values() or [Rule()])

    def is_needed(name: str) -> bool:
        merit, loss = protocol.merit(outcome, name), ensemble_loss(*outcome.validation_result(name))
        if outcome.repeat or all(protocol.merit(rival, name) < merit for rival in rivals):
            return True
        losses = (ensemble_loss(*rival.validation_result(name)) for rival in rivals)
        return sum(math.isfinite(other) and other <= loss for other in losses) < places

    return [name for name in protocol.validation_sets if is_needed(name)]


def kept_sets(arrays: Mapping[str, Any]) -> set[str]:
    """The validation sets whose chosen epoch has any predictions in these arrays."""
    return {name.split("/")[1] for name in arrays if name.startswith(_PREDICTIONS)}
