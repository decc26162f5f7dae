"""Run and timing folders with invented scores, in the formats that sweeps write."""

import json

import numpy as np
import pandas as pd

from reports.csv_text import write_csv

NAMES = [
    "<b>A_&_B</b>",
    "=1+1",
    "[x] $5 #1 100% a|b",
    r"\input{x}~^ *c* `d`",
    "</script><img src=x onerror=alert(1)>",
    '(é) λ--β "q" 图',
]
"""Names that each form of a report must keep as text."""
METRICS = ["accuracy", "auroc", "auprc", "f1", "balanced_accuracy", "mcc"]
SPACE = {
    "lr": [0.01, 0.001, 0.0001],
    "hidden_channels": [16, 64, 256],
    "readout": ["max", "mean"],
    "batch_size": [32, 64, 128],
    "dropout": [0.0, 0.2, 0.5],
    "num_layers": [2, 3, 4],
}
_SETS = {"split": "test", "selected_on": "validation"}


def write_run(
    folder, methods, datasets, folds=5, seeds=1, trials=0, epochs=0, keep=None, scores=3, **record
):
    """Earlier methods are better. `keep` filters the results, which have `scores` metrics.

    `record` overrides run.json.
    """
    folder.mkdir(parents=True)
    rng = np.random.default_rng(0)
    plan = {"method": methods, "dataset": datasets, "fold": range(folds)}

    def product(**more):
        levels = plan | more
        index = pd.MultiIndex.from_product(levels.values(), names=list(levels))
        frame = index.to_frame(index=False).assign(variant="")
        return frame, index.codes[0] / len(methods), index.codes[1] / len(datasets)

    def configs(count):
        drawn = pd.DataFrame({name: rng.choice(values, count) for name, values in SPACE.items()})
        gain = 0.06 * (drawn["lr"] == 0.001) + 0.02 * (drawn["hidden_channels"] == 64)
        return list(map(json.dumps, drawn.to_dict("records"))), gain

    chosen, _, hardness = product(seed=range(seeds))
    cost = np.exp(rng.normal(-1.5 * np.arange(len(methods)) / len(methods), 0.6))
    seconds = chosen["method"].map(dict(zip(methods, cost, strict=True))) * (5 + 50 * hardness)
    seconds *= rng.uniform(0.9, 1.1, len(chosen))
    epoch = rng.integers(1, 100, len(chosen))
    chosen = chosen.assign(
        config=configs(len(chosen))[0],
        train_seconds=seconds,
        inference_seconds=seconds**0.5 / 300,
        preprocess_seconds=seconds / 20,
        search_seconds=seconds * 7,
        epoch=epoch,
        picked=[f'{{"epoch": {number}}}' for number in epoch],
        parameters=1234,
        validation_score=rng.uniform(0.7, 0.9, len(chosen)),
    )
    results, weakness, hardness = product(seed=range(seeds), metric=METRICS[:scores])
    value = rng.normal(0.85 - 0.08 * weakness - 0.2 * hardness, 0.03).clip(0, 1)
    results = results.assign(task="classification", **_SETS, value=value).merge(chosen)
    write_csv(results if keep is None else results[keep(results)], folder / "results.csv")

    counts = product(fold=[0], label=["no", "yes"], prediction=["no", "yes"])[0]
    count = rng.integers(5, 20, len(counts)) + 70 * (counts["label"] == counts["prediction"])
    write_csv(counts.assign(**_SETS, target="", count=count), folder / "confusion.csv")
    worst = product(fold=[0], row=range(10))[0].assign(**_SETS, target="", label="no")
    worst = worst.assign(id=worst["row"].map("graph-{}".format), miss=1 - worst["row"] / 50)
    write_csv(worst.assign(prediction="yes"), folder / "mistakes.csv")
    cells = product(fold=[0])[0]
    study = "methods: " + cells["method"] + "\ndatasets: " + cells["dataset"] + "\n"
    write_csv(cells.assign(study=study + configs(len(cells))[0]), folder / "studies.csv")

    if trials:
        fits, weakness, hardness = product(number=range(trials))
        texts, gain = configs(len(fits))
        score = rng.normal(0.78 - 0.08 * weakness - 0.2 * hardness + gain, 0.02)
        write_csv(fits.assign(status="done", score=score, config=texts), folder / "fits.csv")
    if epochs:
        curves, weakness, hardness = product(seed=[0], epoch=range(epochs))
        progress = curves["epoch"] / epochs
        loss = 0.2 + 0.2 * weakness + (0.5 - 0.2 * weakness) * np.exp(-5 * progress)
        held_out = rng.normal(loss + (0.1 + 0.2 * hardness) * progress, 0.03)
        curves = curves.assign(train_loss=loss, validation_loss=held_out)
        write_csv(curves.assign(validation_score=1 - held_out / 2), folder / "curves.csv")

    study = {"task": "classification", "methods": methods, "datasets": datasets, "folds": folds}
    study |= {"metric": "accuracy", "trials": trials or 1, "epochs": epochs or 10, "repeats": seeds}
    study |= {"seed": 0, "split_seed": 0, "sampler": "tpe", "pruning": True, "features": "both"}
    about = {"fingerprint": "f", "splits": "stratified", "folds": folds}
    about["splits_fingerprint"] = record.pop("splits_fingerprint", "s")
    defaults = {
        "format_version": 1,
        "study": study | record.pop("study", {}),
        "metrics": {"accuracy": {"higher_is_better": True, "unit": "fraction"}},
        "methods": {method: {"space": SPACE} for method in methods},
        "datasets": dict.fromkeys(datasets, about),
        "failures": [],
        "environment": {"versions": {"cosgnn": "0.1.0"}, "hardware": {"cpu": "Test CPU"}},
    }
    (folder / "run.json").write_text(json.dumps(defaults | record))
    return folder


def write_timing(folder, methods, datasets, out_of_memory=(), eager=()):
    """Later methods are slower."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    sizes = {"preprocess_cold": 0.3, "train_epoch": 0.02, "inference": 0.005}
    sizes |= {"latency_median": 2e-4, "peak_memory": 5e7}
    rows = [
        {
            "method": method,
            "dataset": dataset,
            "metric": metric,
            "repeat": repeat,
            "value": np.nan if failed else size * (1 + m) * (1 + 3 * d) * rng.uniform(0.95, 1.05),
            "unit": "bytes" if metric == "peak_memory" else "seconds",
            "mode": "eager" if method in eager else "captured",
            "status": "OOM" if failed else "ok",
        }
        for m, method in enumerate(methods)
        for d, dataset in enumerate(datasets)
        for failed in [(method, dataset) in out_of_memory]
        for metric, size in sizes.items()
        for repeat in range(3)
    ]
    write_csv(pd.DataFrame(rows), folder / "timing.csv")
    record = {
        "format_version": 1,
        "settings": {"hidden_channels": 64, "num_layers": 3},
        "environment": {"versions": {"cosgnn": "0.1.0"}, "hardware": {"gpu": "Test GPU"}},
    }
    (folder / "timing.json").write_text(json.dumps(record))
    return folder
