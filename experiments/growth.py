"""How a fit's time and memory grow with the number of graphs, and a worker's peak on a large set.

Run as `python -m experiments.growth DATA_DIR`.
"""

import multiprocessing
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from bench.measures.peer.race import Race
from cosgnn.cache import bypassed
from cosgnn.data.graphs import Graphs
from cosgnn.data.loading import load_dataset
from cosgnn.data.packing import pack_graphs


def repeated(graphs: Graphs, copies: int) -> Graphs:
    edges = np.stack(
        [np.repeat(np.arange(graphs.num_nodes), np.diff(graphs.edge_ptr)), graphs.neighbours], 1
    )
    edges = np.concatenate([edges + copy * graphs.num_nodes for copy in range(copies)])
    labels = np.tile(graphs.node_labels, (copies, 1))
    return pack_graphs(np.tile(np.diff(graphs.node_ptr), copies), edges, node_labels=labels)[0]


def fit_cost(data_dir: Path, copies: int) -> tuple[float, int]:
    """Processor seconds for statistics and one epoch of CoS-GIN, and the process's peak bytes."""
    import resource

    dataset = load_dataset("NCI1", data_dir)
    for count in (1, copies):  # the first turn compiles
        graphs, labels = repeated(dataset.graphs, count), np.tile(dataset.labels, count)
        race = Race("cos-gin", replace(dataset, graphs=graphs, labels=labels), "cpu", {})
        started = time.process_time()
        with bypassed():
            race.ours(folds=1, epochs=1)
    return time.process_time() - started, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def largest_process(data_dir: Path) -> int:
    """The most resident memory in any process of a default sweep, at its widest and deepest."""
    space = "{base: default, hidden_channels: 128, num_layers: 4, batch_size: [32, 128]}"
    with tempfile.TemporaryDirectory() as scratch:
        study = Path(scratch, "study.yaml")
        study.write_text(f"space: {space}\nmethods: cos-gin\ndatasets: REDDIT-MULTI-5K")
        command = [Path(sys.executable).with_name("cosgnn"), "sweep", study, "--device", "cpu"]
        command += ["--data-dir", data_dir, "--out", Path(scratch, "run"), "--folds", "3"]
        sweep = psutil.Popen(
            [*command, "--trials", "2", "--epochs", "1"], stdout=subprocess.DEVNULL
        )
        peak = 0
        while sweep.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, *(p.memory_info().rss for p in [sweep, *sweep.children(True)]))
            time.sleep(0.1)
    if sweep.returncode:
        raise RuntimeError("The sweep failed.")
    return peak


def main(data_dir: Path) -> None:
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        small, large = (pool.submit(fit_cost, data_dir, copies).result() for copies in (4, 40))
    print(f"NCI1 x4 to x40, time: {small[0]:.1f} s to {large[0]:.1f} s, {large[0] / small[0]:.1f}x")
    sizes = f"{small[1] / 1e9:.2f} GB to {large[1] / 1e9:.2f} GB"
    print(f"NCI1 x4 to x40, memory: {sizes}, {large[1] / small[1]:.1f}x")
    print(
        f"Largest process of a sweep on REDDIT-MULTI-5K: {largest_process(data_dir) / 1e9:.2f} GB"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
