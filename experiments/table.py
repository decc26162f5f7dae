"""One measured comparison."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    what: str
    against: str
    case: str
    ours: float
    """Seconds."""
    theirs: float | None
    """Seconds; None where there is nothing to compare with."""
