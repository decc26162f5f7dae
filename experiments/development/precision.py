"""What bf16 products cost in validation loss, on development sets. It scores no test graph."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from multiprocessing import get_context

import numpy as np

from bench.data.training_data import load_datasets, with_structure
from bench.fits import Fit, SearchKey
from bench.methods import METHODS
from bench.methods.neural import NeuralTrainer
from bench.methods.trainer import Setup
from cosgnn.ops.cpu.processor import HAS_FAST_BF16
from experiments.development.halves import EPOCHS, FOLDS, MAX_GRAPHS
from search_spaces.space import load_spaces
from search_spaces.study import load_study

CLASSIFIED = ("DHFR", "PTC_MR", "Letter-high", "Synthie", "BBBP", "BACE", "sider")
TASKS = dict.fromkeys(CLASSIFIED, "classification") | {"ogbg_molesol": "regression"}
NETWORKS = [("gin", {"readout": "sum"}), ("gcn", {}), ("cos-gin", {})]
RUNS = (("float32", 0), ("bf16", 0), ("float32", 100))
"""A precision and a shift of the seeds. The last shows what mere chance does."""


def losses(name: str, method: str, changes: dict) -> np.ndarray:
    """The least validation loss over the epochs, [runs, folds]."""
    study = load_study(
        None, methods=method, datasets=name, task=TASKS[name], folds=FOLDS, max_graphs=MAX_GRAPHS
    )
    (data,) = load_datasets(study, lambda *_: None).values()
    splits = [replace(split, test={}) for split in data.splits]
    data = with_structure(replace(data, splits=splits), True, lambda *_: None)
    config, found = load_spaces("default").of(method).first | changes, []
    for precision, shift in RUNS:
        setup = Setup(methods=METHODS, epochs=EPOCHS, device="cpu", precision=precision)
        keys = (SearchKey(method, "", name, seed % len(splits)) for seed in range(FOLDS))
        fits = [
            Fit(search=key, number=n, config=config, seed=n + shift) for n, key in enumerate(keys)
        ]
        found.append(
            [min(r.curves["validation_loss"]) for r in NeuralTrainer(data, setup).run(fits)]
        )
    return np.array(found)


def main() -> None:
    if not HAS_FAST_BF16:
        raise SystemExit("This processor does not use bf16 products.")
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        jobs = [pool.submit(losses, name, *network) for name, network in product(TASKS, NETWORKS)]
    found = np.reshape([job.result() for job in jobs], (len(TASKS), len(NETWORKS), len(RUNS), -1))
    print("| change in percent |", " | ".join([*TASKS, "all"]), "|")
    for run, label in ((1, "bf16"), (2, "float32, another seed")):
        changes = 100 * np.log(found[:, :, run] / found[:, :, 0])
        cells = (
            f"{c.mean():+.2f} ± {c.std(ddof=1) / c.size**0.5:.2f}" for c in (*changes, changes)
        )
        print("|", " | ".join([label, *cells]), "|")


if __name__ == "__main__":
    main()
