"""One method on one data set, timed in a process of its own.

That way nothing else holds the device, and the system may kill it for memory without ending the
other measurements.
"""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.data.training_data import TrainingData
from bench.methods.trainer import Setup

UNITS = {
    "preprocess_cold": "seconds",
    "preprocess_cached": "seconds",
    "train_epoch": "seconds",
    "inference": "seconds",
    "latency_median": "seconds",
    "latency_p95": "seconds",
    "peak_memory": "bytes",
    "parameters": "count",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class TimingJob:
    method: str
    config: dict[str, Any]
    data: TrainingData
    setup: Setup
    cliques: bool
    repeats: int


@dataclass(frozen=True, kw_only=True)
class Timings:
    status: str = "ok"
    reason: str = ""
    mode: str = ""
    values: dict[str, list[float]] = field(default_factory=dict)
    """By metric, a value a repeat."""


def time_cell(cell: TimingJob) -> Timings:
    with tempfile.TemporaryDirectory(prefix="cosgnn-timing-") as scratch:
        answer = Path(scratch, "timings")
        done = subprocess.run(
            # -P keeps a bench.py in the working directory from hiding ours.
            [sys.executable, "-P", "-m", "bench.measures.timing.measure", answer],
            input=pickle.dumps(cell),
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            capture_output=True,
        )
        if done.returncode == 0 and answer.exists():  # A method may have called sys.exit(0).
            return pickle.loads(answer.read_bytes())
    if done.returncode == -signal.SIGKILL:
        return Timings(status="OOM", reason="The system killed the process, as it does for memory.")
    last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return Timings(status="failed", reason=f"Exit code {done.returncode}. {last_words}".strip())
