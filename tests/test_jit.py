"""The cache of compiled kernels, as separate processes see it."""

import json
import os
import subprocess
import sys
from pathlib import Path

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
