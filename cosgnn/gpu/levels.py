"""The levels at which a GPU can be used. Each adds to the one before it."""

from enum import IntEnum
from typing import NamedTuple

MAX_FITS_AT_ONCE = 31
"""Torch has 32 distinct streams, and models are built on one of them."""


class Level(IntEnum):
    CPU = 0
    PLAIN = 1
    KERNELS = 2
    GRAPHS = 3
    STREAMS = 4

    @property
    def label(self) -> str:
        return self.name.lower()


class About(NamedTuple):
    use: str
    check: str
    remedy: str


_UPGRADE = "A newer driver or another release of torch may mend it."
ABOUT = {
    Level.CPU: About("the CPU", "", ""),
    Level.PLAIN: About(
        "the GPU with PyTorch's own operations",
        "A matrix product on the GPU equals the CPU's",
        "Install a build of torch that supports this GPU and its driver.",
    ),
    Level.KERNELS: About(
        "the GPU with Triton kernels, step by step",
        "The Triton kernels equal PyTorch's own operations",
        "Triton needs a C compiler, Python.h (python3-dev) and the release that torch asks for.",
    ),
    Level.GRAPHS: About(
        "the GPU with CUDA graphs, one fit at a time",
        "Steps replayed from CUDA graphs equal eager ones",
        _UPGRADE,
    ),
    Level.STREAMS: About(
        "the GPU with CUDA graphs, many fits at once",
        "Fits that run at once equal the same fits alone",
        _UPGRADE,
    ),
}


class Verdict(NamedTuple):
    level: Level
    reason: str = ""
    """Why the next level was refused."""

    def explain(self) -> str:
        """What is used and, below the top level, why and what would mend it."""
        using = f"cosgnn uses {ABOUT[self.level].use}."
        if self.level == max(Level):
            return using
        refused = ABOUT[Level(self.level + 1)]
        return (
            f'{using} The check "{refused.check}" failed: {self.reason.rstrip(".")}. '
            f"{refused.remedy} `cosgnn doctor` checks again."
        )
