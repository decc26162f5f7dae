import errno
import subprocess
import sys
import tempfile

import numpy as np
import pytest

from cosgnn.cache import atomic_write, cache_folder, cached_arrays, content_hash, spare_folder

BUILDER = """
import sys, time, numpy as np
from cosgnn.cache import cached_arrays
def build():
    print("built")
    time.sleep(0.3)
    return {"values": np.arange(1000)}
print("ready", flush=True)
sys.stdin.read()
print(cached_arrays("test", "key", build)["values"].sum())
"""


def test_processes_that_start_cold_build_once():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([sys.executable, "-c", BUILDER], **pipes) for _ in range(3)]
    assert [process.stdout.readline() for process in processes] == ["ready\n"] * 3
    for process in processes:
        process.stdin.close()
    words = []
    for process in processes:
        with process:
            words += process.stdout.read().split()
    assert sorted(words) == ["499500"] * 3 + ["built"]


def test_any_damage_is_rebuilt():
    builds = []

    def values():
        build = lambda: builds.append(1) or {"values": np.arange(5)}  # noqa: E731
        return cached_arrays("test", "key", build)["values"].tolist()

    assert values() == values() == [0, 1, 2, 3, 4]
    assert len(builds) == 1
    path = cache_folder() / "test/key.npz"
    whole = path.read_bytes()
    flips = [whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in range(0, len(whole), 7)]
    for count, damaged in enumerate([b"", bytes(4), bytes(len(whole)), whole[:-9], *flips], 2):
        path.write_bytes(damaged)
        assert values() == values() == [0, 1, 2, 3, 4]
        assert len(builds) == count


def test_unwritable_cache_costs_only_a_warning():
    cache_folder().write_text("a file is in the way")
    with pytest.warns(UserWarning, match="COSGNN_CACHE"):
        assert cached_arrays("test", "key", lambda: {"a": np.ones(2)})["a"].sum() == 2


def test_interrupted_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "entry"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_hash_sees_types_shapes_and_boundaries():
    zeros = np.zeros(4, np.int64)
    inputs = [[zeros], [zeros.reshape(2, 2)], [zeros.view(float)], ["ab", "c"], ["a", "bc"]]
    assert len({content_hash(*parts) for parts in inputs}) == len(inputs)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK])
def test_the_cache_works_without_locks(monkeypatch, number):
    def refuse(*_):
        raise OSError(number, "no locks")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    (cache_folder() / "test").mkdir(parents=True)
    (cache_folder() / "test/key.npz.lock").write_text("1\nanother-node\n")
    for value in (1, 2):
        assert cached_arrays("test", "key", lambda: {"a": np.array(value)})["a"] == 1  # noqa: B023


def test_a_spare_folder_that_others_can_write_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    spare_folder().chmod(0o777)
    with pytest.raises(PermissionError):
        spare_folder()
