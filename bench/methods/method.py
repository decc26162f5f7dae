"""A registry entry."""

from dataclasses import dataclass
from pkgutil import resolve_name


@dataclass(frozen=True, kw_only=True)
class Method:
    """Code is named by "module:name" paths, so that listing methods imports none of it."""

    name: str
    summary: str = ""
    network: str = ""
    """The model class that the trainer builds."""
    trainer: str = "bench.methods.neural:NeuralTrainer"
    """The `Trainer` that turns configurations into results."""
    uses_structure: bool = False
    obstacle: str = ""
    """A function from a `Dataset` to the reason why the method cannot run on it, or to None."""
    tasks: tuple[str, ...] = ("classification", "regression")
    target_kinds: tuple[str, ...] = ("classes", "tasks", "values")
    """The kinds of label that it can learn."""
    cost: float = 1.0
    """Rough time of a fit, relative to GIN's. It only decides what starts first."""

    @property
    def uses_gpu(self) -> bool:
        """Unless its trainer says that it does not."""
        return getattr(resolve_name(self.trainer), "uses_gpu", True)

    @property
    def modules(self) -> list[str]:
        return [path.partition(":")[0] for path in (self.network, self.trainer) if path]
