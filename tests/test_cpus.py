import os

import pytest

from cosgnn import cpus

V1 = "cgroup cgroup rw,cpu,cpuacct", "3:cpuset:/other\n2:cpu,cpuacct:/pod/job\n0::/"
V2 = "cgroup2 cgroup2 rw", "0::/pod/job"


@pytest.fixture(autouse=True)
def _sixteen_cores(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setattr(cpus, "_PROCESS", tmp_path)
    for name in ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("version", [V1, V2], ids=["v1", "v2"])
@pytest.mark.parametrize(
    ("root", "quotas", "cores"),
    [
        ("/", {"pod/job": None}, 16),
        ("/", {"pod/job": 64}, 16),
        ("/", {"pod/job": 2.5}, 2),
        ("/", {"pod/job": 0.5}, 1),
        ("/", {"pod/job": None, "pod": 3, "": 8, "pod/other": 1}, 3),
        ("/pod", {"job": 5, "": 6}, 5),
        ("/elsewhere", {"": 4}, 4),
    ],
)
def test_the_tightest_quota_above_the_process_counts(tmp_path, version, root, quotas, cores):
    mount, groups = version
    (tmp_path / "cgroup").write_text(groups)
    (tmp_path / "mountinfo").write_text(f"37 36 0:33 {root} {tmp_path}/fs rw shared:9 - {mount}\n")
    for group, quota in quotas.items():
        (folder := tmp_path / "fs" / group).mkdir(parents=True, exist_ok=True)
        time = quota and int(quota * 50_000)
        if version is V2:
            (folder / "cpu.max").write_text(f"{time or 'max'} 50000\n")
        else:
            (folder / "cpu.cfs_quota_us").write_text(f"{time or -1}\n")
            (folder / "cpu.cfs_period_us").write_text("50000\n")
    assert cpus.usable_cores() == cores


def test_slurms_allocation_counts(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "8")
    assert cpus.usable_cores() == 8
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "4")
    assert cpus.usable_cores() == 4
