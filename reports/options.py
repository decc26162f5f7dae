"""The options of a report. They are checked by hand, as importing pydantic would slow a report."""

from dataclasses import dataclass

from cosgnn.errors import InputError


@dataclass(frozen=True)
class Options:
    """What the user asked of a report; `reports.build` describes each field."""

    metric: str | None = None
    reference: str | None = None
    ties: str = "average"
    gaps: str = "skip"
    lower_is_better: bool | None = None
    alpha: float = 0.05

    def __post_init__(self) -> None:
        if self.ties not in ("average", "min"):
            raise InputError(f"ties must be average or min, got {self.ties!r}.")
        if self.gaps not in ("skip", "last"):
            raise InputError(f"gaps must be skip or last, got {self.gaps!r}.")
        if not 0 < self.alpha < 1:
            raise InputError(f"alpha must lie between 0 and 1, such as 0.05, got {self.alpha}.")
