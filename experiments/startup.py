"""The fixed cost of a sweep: CPU seconds of all its processes, when there is little to train.

A first sweep finds Numba's, Matplotlib's and our caches empty, and a later one finds them filled.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

from experiments.table import Row

STUDY = {"methods": ["cos-gin", "gin"], "device": "cpu", "workers": 2}
CASES = [("MUTAG", True), ("MUTAG", False), ("PROTEINS_full", True)]
"""A data set, and whether to run without Ray. MUTAG has no triangles, so it needs fewer kernels."""
_CACHES = ("NUMBA_CACHE_DIR", "MPLCONFIGDIR", "COSGNN_CACHE")
_SAMPLE_SECONDS = 0.02


def measure(data_dir: Path, quick: bool) -> list[Row]:
    rows = []
    for name, serial in CASES:
        study = STUDY | {"datasets": [name], "data_dir": str(data_dir), "small": {"serial": serial}}
        timings = [_first_and_later(study) for _ in range(1 if quick else 3)]
        for which, seconds in zip(("first", "later"), zip(*timings, strict=True), strict=True):
            case = f"a {which} --small sweep of {name}, {'serial' if serial else 'on Ray'}"
            rows.append(Row("a sweep's fixed cost, CPU seconds", "", case, median(seconds), None))
    return rows


def _first_and_later(study: dict) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "study.yaml")
        file.write_text(json.dumps(study))
        environment = os.environ | {name: str(Path(scratch, name)) for name in _CACHES}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.

        def sweep(run: str) -> float:
            command = [Path(sys.executable).with_name("cosgnn"), "sweep", file, "--small"]
            return _cpu_seconds([*command, "--out", Path(scratch, run)], environment)

        return sweep("first"), sweep("later")


def _cpu_seconds(command: list, environment: dict[str, str]) -> float:
    """Each process counts as last seen, as the time of Ray's workers reaches no parent."""
    seconds = {}
    with tempfile.TemporaryFile("w+") as output:
        driver = psutil.Popen(command, env=environment, stdout=output, stderr=subprocess.STDOUT)
        while driver.poll() is None:
            time.sleep(_SAMPLE_SECONDS)
            for process in (driver, *driver.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    times = process.cpu_times()
                    seconds[process.pid] = times.user + times.system
        if driver.returncode:
            output.seek(0)
            raise RuntimeError(output.read()[-2000:])
    return sum(seconds.values())
