"""How many cores this process may use. Every pool of workers, processes or threads asks here."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")


def usable_cores() -> int:
    """The least of the affinity, Slurm's allocation and the cgroups' quotas, rounded down."""
    affinity = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min([affinity or 1, *_allocation(), *_quotas()]))


def _allocation() -> list[int]:
    """Slurm binds a job to its cores only where the cluster is set up for that."""
    counts = (os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"))
    return [int(count) for count in counts if count.isdecimal()]


def _quotas() -> Iterator[int]:
    for folder in _cgroup_folders():
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            # No quota is written "max" in version 2, and -1 in version 1.
            with suppress(OSError, ValueError):
                words = " ".join((folder / name).read_text() for name in names).split()
                quota, period = map(int, words)
                if quota > 0:
                    yield quota // period


def _cgroup_folders() -> Iterator[Path]:
    """This process's cgroups and all above them, since a quota binds everything below it."""
    with suppress(OSError, ValueError):
        groups = {
            controller: PurePosixPath(path)
            for _, controllers, path in (line.split(":", 2) for line in _lines("cgroup"))
            for controller in controllers.split(",")
        }
        for line in _lines("mountinfo"):
            _, _, _, root, mount_point, *_, kind, _, options = line.split(" ")
            if kind == "cgroup2" or (kind == "cgroup" and "cpu" in options.split(",")):
                group = groups.get("" if kind == "cgroup2" else "cpu", PurePosixPath(root))
                # A container may have only its own part of the tree mounted.
                below = group.relative_to(root) if group.is_relative_to(root) else PurePosixPath()
                yield from (Path(mount_point, part) for part in (below, *below.parents))


def _lines(name: str) -> list[str]:
    return (_PROCESS / name).read_text(errors="replace").splitlines()
