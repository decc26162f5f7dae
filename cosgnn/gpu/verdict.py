"""Runs the self-check in a process of its own, since a CUDA fault poisons its process."""

import errno
import json
import os
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from cosgnn.cache import building, cache_folder, content_hash, is_intact, write_checked
from cosgnn.gpu.levels import Level, Verdict

COMMAND = (sys.executable, "-P", "-m", "cosgnn.training.self_check")
SECONDS = 300
PASSED, FAILED = "cosgnn passed: ", "cosgnn failed: "
"""How the check's process begins the lines that matter."""

_PASSING_FAULTS = (
    *("out of memory", "ALLOC_FAILED", "busy", "No usable temporary directory"),
    *map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.ENOMEM)),
)
_PACKAGE = Path(__file__).parents[1]
_verdicts: dict[int, Verdict] = {}
_limit = ContextVar("limit", default=Level.STREAMS)


class SlowerPathWarning(UserWarning):
    """Something did not work, and is done in a slower way that gives the same results."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.reason = reason or message


def gpu_level(index: int) -> Level:
    """The highest level that GPU `index` has passed, within the limit that is in force."""
    return min(gpu_verdict(index).level, _limit.get())


def gpu_verdict(index: int) -> Verdict:
    """What this process holds of GPU `index`. The first call may have to run the self-check."""
    if index not in _verdicts:
        lower(index, check_gpu(index))
    return _verdicts[index]


def known_verdicts() -> list[Verdict]:
    """Those that this process has reached, and so has already explained."""
    return list(_verdicts.values())


def lower(index: int, verdict: Verdict) -> None:
    """Use the GPU at no more than this level for the rest of the process, and say why once."""
    if index not in _verdicts or verdict.level < _verdicts[index].level:
        _verdicts[index] = verdict
        if verdict.level < max(Level):
            warnings.warn(SlowerPathWarning(verdict.explain(), verdict.reason), stacklevel=1)


@contextmanager
def limited_to(level: Level) -> Iterator[None]:
    """Within this, in this thread, no GPU is used above `level`."""
    token = _limit.set(min(level, _limit.get()))
    try:
        yield
    finally:
        _limit.reset(token)


def check_gpu(index: int, *, again: bool = False) -> Verdict:
    """The cached verdict on this GPU, driver, torch, Triton and code, or else a new one."""
    path = cache_folder() / "gpu" / f"{content_hash(*_identity(index))}.json"
    with building(path):
        if not again and is_intact(path):
            with suppress(OSError, ValueError, TypeError):
                level, reason = json.loads(path.read_bytes())
                return Verdict(Level(level), reason)
        verdict, lasting = _run_check(index)
        if lasting:
            with suppress(OSError):
                write_checked(path, json.dumps(verdict).encode())
        return verdict


def _run_check(index: int) -> tuple[Verdict, bool]:
    """Also says whether the verdict will hold later, which one from a busy machine may not."""
    paths = os.pathsep.join(filter(None, [str(_PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    try:
        done = subprocess.run(
            [*COMMAND, str(index)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SECONDS,
            env=os.environ | {"PYTHONPATH": paths},
        )
    except subprocess.TimeoutExpired as error:
        output, ending = error.stdout or b"", f"It did not end within {SECONDS} seconds"
    else:
        last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        output, ending = done.stdout, f"Its process ended with code {done.returncode}. {last_words}"
    lines = output.decode(errors="replace").splitlines()
    level = Level(sum(line.startswith(PASSED) for line in lines))
    if level == max(Level):
        return Verdict(level), True
    reason = next((line.removeprefix(FAILED) for line in lines if line.startswith(FAILED)), "")
    busy = any(sign in reason for sign in _PASSING_FAULTS)
    return Verdict(level, reason or ending.strip()), bool(reason) and not busy


def _identity(index: int) -> Iterator[str]:
    import shutil
    from importlib import metadata

    import torch

    yield from (torch.cuda.get_device_name(index), torch.__version__, sys.version, sys.prefix)
    # Nodes that share a cache may differ in the compiler that Triton needs.
    yield str(shutil.which(os.environ.get("CC", "gcc")))
    with suppress(metadata.PackageNotFoundError):
        yield metadata.version("triton")
    with suppress(OSError):
        yield Path("/proc/driver/nvidia/version").read_text()
    for folder in ("ops", "training"):
        yield from (file.read_text("utf-8") for file in sorted(_PACKAGE.glob(f"{folder}/**/*.py")))
