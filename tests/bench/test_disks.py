"""Run folders in places that vanish, have no locks or are full."""

import errno
import fcntl
import json
import os
import resource
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

import bench
from bench.errors import SweepError
from bench.run.destination import check_lasting
from bench.run.folder import claim, has_driver
from bench.run.storage import lock
from bench.run.storage.ledger import Ledger, open_ledger
from cosgnn.errors import InputError
from tests.bench.support import assert_same_run, recorded, toy_sweep

SESSION = "ray/session_2026-03-01_10-11-12_123456_789"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    toy_sweep(folder, trials=6)
    return folder


@pytest.mark.parametrize("out", ["s3://bucket/run", Path("s3://bucket/run")])
def test_a_url_is_refused(out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="s3://bucket/run is a URL"):
        toy_sweep(out)
    with pytest.raises(InputError, match="is a URL"):
        bench.export_model(tmp_path, out=out)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "inside",
    [
        "runtime_resources/working_dir_files/_ray_pkg_1f",
        "artifacts/2026-03-01_10-11-13/tuning/working_dirs/trial_0",
    ],
)
def test_rays_temporary_folders_are_refused(inside, tmp_path, monkeypatch):
    (start := tmp_path / SESSION / inside).mkdir(parents=True)
    monkeypatch.chdir(start)
    with pytest.raises(InputError, match="absolute path"):
        toy_sweep("runs/first")
    assert not list(start.iterdir())
    for lasting in ("session_2/artifacts/run", "session_2026-03-01_1/run", "ray/run", "12:30/run"):
        check_lasting(tmp_path / lasting)


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK])
def no_locks(request, monkeypatch):
    def refuse(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(fcntl, "flock", refuse)


def test_a_sweep_works_without_locks_and_follows_a_dead_one(no_locks, sound, tmp_path):
    with subprocess.Popen(["true"]) as dead:
        owner = {"host": socket.gethostname(), "pid": dead.pid}
    (tmp_path / ".lease").write_text(json.dumps(owner))
    assert not has_driver(tmp_path)
    toy_sweep(tmp_path, trials=6)
    assert_same_run(tmp_path, sound)
    assert len(recorded(tmp_path)) == 18 and not (tmp_path / ".lease").exists()


def test_a_lease_keeps_out_other_drivers_until_it_expires(no_locks, tmp_path, monkeypatch):
    lease, other = tmp_path / ".lease", json.dumps({"host": "another node", "pid": 1})
    lease.write_text(other)
    assert has_driver(tmp_path)
    monkeypatch.setattr(lock.time, "sleep", lambda _: os.utime(lease, (1, 1)))
    with pytest.raises(InputError, match="Another sweep is running"), claim(tmp_path):
        pass
    with pytest.warns(UserWarning, match="has no locks"), claim(tmp_path):
        assert has_driver(tmp_path)
        lease.write_text(other)
        with pytest.raises(SweepError, match="has taken over"), open_ledger(tmp_path) as ledger:
            ledger.write_record({})
    assert lease.read_text() == other


@contextmanager
def full_disk(monkeypatch):
    add = Ledger.add

    def cramped(ledger, reports):
        ledger._db.execute("PRAGMA max_page_count = 20")
        add(ledger, reports)

    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "add", cramped)
        yield


@contextmanager
def failing_writes(monkeypatch):
    """The system refuses this process's writes beyond a size, only while fits are recorded."""
    add, limits = Ledger.add, resource.getrlimit(resource.RLIMIT_FSIZE)

    def failing(ledger, reports):
        resource.setrlimit(resource.RLIMIT_FSIZE, (80_000, limits[1]))
        try:
            add(ledger, reports)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "add", failing)
        yield


@pytest.mark.filterwarnings("error:.*damaged")
@pytest.mark.parametrize("fault", [full_disk, failing_writes])
def test_a_failed_write_gives_its_cause_and_changes_no_score(fault, sound, tmp_path, monkeypatch):
    with fault(monkeypatch), pytest.raises(SweepError, match="Recorded fits are kept") as raised:
        toy_sweep(tmp_path, trials=6)
    assert ("Free some space" in str(raised.value)) == (fault is full_disk)
    assert len(recorded(tmp_path)) < 18
    toy_sweep(tmp_path, trials=6)
    assert_same_run(tmp_path, sound)
