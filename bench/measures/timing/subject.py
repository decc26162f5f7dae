"""What a method must offer to be timed."""

from typing import Protocol

from bench.data.training_data import TrainingData
from cosgnn.training.spec import Precision
from search_spaces.space import Config


class Subject(Protocol):
    """One configuration on a data set's first fold. Each call returns once the device is idle.

    A trainer names its class in the attribute `timed`, as "module:Class". Construction does all of
    the method's preprocessing, apart from the statistics, which `data` already holds.
    """

    parameters: int

    @property
    def mode(self) -> str:
        """Either "captured", if its training steps have been replayed, or "eager"."""

    def __init__(
        self,
        network: str,
        config: Config,
        data: TrainingData,
        device: str,
        eager: bool,
        precision: Precision,
    ) -> None: ...

    def train_epoch(self) -> None:
        """One pass over the training graphs; the whole fit for a method without epochs."""

    def predict_all(self) -> None: ...

    def predict_one(self, graph: int) -> None: ...
