"""A method: what a study names, and all that the rest of the suite asks of it."""

from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any, ClassVar

from bench.custom.loading import code_fingerprint
from bench.methods.trainer import Trainer
from bench.search.ensembling import Rule
from bench.tasks import TASKS, Task
from cosgnn.data.dataset import Dataset
from cosgnn.errors import InputError
from search_spaces.space import Space, Spaces


@dataclass(frozen=True, kw_only=True)
class Method:
    """A way to learn from graphs, which can be searched, timed and exported.

    Its code is named by "module:name" paths, so that listing the methods imports none of it.

    Args:
        name: What a study calls it.
        summary: Its line in `cosgnn list methods`.
        network: The model class that the trainer builds.
        trainer: The `Trainer` that turns configurations into results.
        uses_structure: Whether it reads the structure statistics.
        obstacle: A function from a `Dataset` to the reason why the method cannot run on it, or
            to None.
        target_kinds: What it can learn: "classes", "tasks" (several yes-or-no labels), "values"
            or "anomaly".
        cost: The rough time of a fit, relative to GIN's. It only decides what starts first.
        rule: For an ensemble, how it weighs the fits of other methods.
        members: For an ensemble, those methods, unless the study names others. Of these, a study
            takes the ones that suit its task and its data.

    Example:
        >>> method = Method(name="my-gin", network="cosgnn:CoSGIN", uses_structure=True)
        >>> method.uses_gpu
        True
    """

    name: str
    summary: str = ""
    network: str = ""
    trainer: str = "bench.methods.neural:NeuralTrainer"
    uses_structure: bool = False
    obstacle: str = ""
    target_kinds: tuple[str, ...] = ("classes", "tasks", "values")
    cost: float = 1.0
    rule: Rule | None = None
    members: tuple[str, ...] = ()

    needs_trial_batch: ClassVar[bool] = False
    """Whether it is tried on a few graphs first, so that a mistake stops a sweep at once."""

    @property
    def trainer_type(self) -> type[Trainer]:
        return _with_defaults(self._resolve(self.trainer))

    @property
    def uses_gpu(self) -> bool:
        return self.trainer_type.uses_gpu

    @property
    def modules(self) -> list[str]:
        return [path.partition(":")[0] for path in (self.network, self.trainer) if path]

    @property
    def fingerprint(self) -> str:
        """A hash of the user's own code that it runs, which is empty if there is none."""
        return code_fingerprint(path for path in (self.network, self.trainer) if path)

    def space(self, layers: Spaces) -> Space:
        """Its part of a study's spaces."""
        return layers.of(self.name).unquoted()

    def suits(self, task: Task) -> bool:
        """Whether it can take part in a study of this sort, on some data set."""
        alike = (other for other in TASKS if other.is_supervised == task.is_supervised)
        return any(other.targets in self.target_kinds for other in alike)

    def check(self, task: Task) -> None:
        if not self.suits(task):
            raise InputError(f"{self.name} cannot do {task.name}. Leave it out of --methods.")

    def check_code(self) -> None:
        """Refuse a mistake in code that a run is about to train for the first time."""

    def unsupported_reason(self, dataset: Dataset, task: Task) -> str | None:
        """Why it cannot run on this data set, if it cannot."""
        if task.targets not in self.target_kinds:
            return f"It cannot predict {task.noun}."
        return self._resolve(self.obstacle)(dataset) if self.obstacle else None

    def _resolve(self, path: str) -> Any:
        try:
            return resolve_name(path)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(
                f"{path}, which {self.name} needs, cannot be imported: {error}"
            ) from None


@cache
def _with_defaults(kind: type) -> type[Trainer]:
    """A user's trainer need not inherit from `Trainer` to get what it leaves out."""
    return kind if issubclass(kind, Trainer) else type(kind.__name__, (kind, Trainer), {})
