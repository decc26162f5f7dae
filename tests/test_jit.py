"""The cache of compiled kernels, as separate processes see it."""

import errno
import json
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import numba
import pytest

KERNELS = """
import json, sys, time
from pathlib import Path

import numpy as np
from numba.core import event

from cosgnn.jit import jit

@jit()
def doubled(values):
    return 2 * values

class AwaitOthers(event.Listener):
    def on_start(self, _):
        while len(list(Path().glob("*.called"))) < int(sys.argv[2]):
            time.sleep(0.01)

    def on_end(self, _):
        pass

event.register("numba:compile", AwaitOthers())
Path(f"{sys.argv[1]}.called").touch()
result = doubled(np.arange(3)).tolist()
print(json.dumps([result, len(doubled.stats.cache_misses), "numba.np.linalg" in sys.modules]))
"""


def test_one_of_several_processes_compiles_and_the_others_skip_the_compiler(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)
    variables = {"PYTHONPATH": str(Path(__file__).parents[1]), "NUMBA_CACHE_DIR": str(tmp_path)}
    processes = [
        subprocess.Popen(
            [sys.executable, "kernels.py", name, "3"],
            cwd=tmp_path,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
        )
        for name in "abc"
    ]
    seen = sorted(json.loads(process.communicate()[0]) for process in processes)
    assert seen == [[[0, 2, 4], 0, False], [[0, 2, 4], 0, False], [[0, 2, 4], 1, True]]


@pytest.fixture
def compiles(tmp_path, monkeypatch):
    """Defines a kernel anew, as a new process would, checks its result and counts compilations."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "numba"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    (tmp_path / "temporary").mkdir()

    def run(factor=2):
        source = f"from cosgnn.jit import jit\n@jit()\ndef times(x):\n    return {factor} * x\n"
        (tmp_path / "kernel.py").write_text(source)
        times = runpy.run_path(str(tmp_path / "kernel.py"))["times"]
        assert times(7) == 7 * factor
        return len(times.stats.cache_misses)

    return run


def test_a_damaged_kernel_is_compiled_again_once(compiles, tmp_path):
    assert [compiles(), compiles()] == [1, 0]
    (path,) = tmp_path.rglob("*.nbc")
    whole = path.read_bytes()
    for damaged in (b"", whole[:-9], whole[:500] + bytes([whole[500] ^ 1]) + whole[501:]):
        path.write_bytes(damaged)
        assert [compiles(), compiles()] == [1, 0]


def test_a_full_cache_never_serves_the_code_of_an_older_source(compiles, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    compiles(2)
    monkeypatch.setattr(Path, "replace", refuse)
    assert [compiles(30), compiles(30)] == [1, 1]


@pytest.mark.parametrize(("spare", "second"), [("temporary", 0), ("numba", 1)])
def test_kernels_work_where_nothing_can_be_written(compiles, tmp_path, monkeypatch, spare, second):
    for name in ("numba", "__pycache__", "home"):
        (tmp_path / name).write_text("a file is in the way")
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / spare))
    assert [compiles(), compiles()] == [1, second]
