"""The majority class."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cosgnn.classical.learner import Examples, Learner, Stage, hedge


@dataclass(frozen=True, kw_only=True)
class Majority(Learner):
    """Gives every graph the shares of the classes in training; of equals, the first wins."""

    def stages(self, features: Any, examples: Examples, seed: int) -> Iterator[Stage]:
        yield class_shares(examples)


def class_shares(examples: Examples) -> Stage:
    counts = np.bincount(examples.labels, minlength=examples.num_classes)
    shares = hedge(counts / counts.sum(), len(examples.labels))
    return Stage(lambda graphs: np.tile(shares, (len(graphs), 1)), examples.num_classes - 1)
