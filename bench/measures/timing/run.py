"""Times every method of a study on every data set, into a folder."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from bench.data.training_data import Progress, load_datasets, with_structure
from bench.environment import choose_device, describe
from bench.measures.timing.cell import UNITS, TimingJob, Timings, time_cell
from bench.methods.transforms import with_transforms
from bench.run.destination import check_lasting
from bench.study.plan import check_applies, make_plan
from cosgnn.cache import atomic_write
from cosgnn.errors import InputError
from reports.csv_text import write_csv
from search_spaces.space import ignored_axes
from search_spaces.study import Study

FORMAT_VERSION = 1


def time_study(
    study: Study,
    sizes: Mapping[str, int],
    out: Path,
    progress: Progress,
    *,
    eager: bool,
    repeats: int,
) -> pd.DataFrame:
    """Write timing.csv and timing.json after each cell, and return the former.

    Args:
        sizes: Settings that replace those of each method's first configuration, where it has them.
    """
    if study.variants or study.vary:
        raise InputError("A timing has no variants. Time each setting into a folder of its own.")
    configs = {
        name: space.first
        | {
            key: size
            for key, size in sizes.items()
            if key in space.axes and key not in ignored_axes(name)
        }
        for name, space in make_plan(study).spaces.items()
    }
    plan = make_plan(study.model_copy(update={"space": {"methods": configs}}))
    device = choose_device(study.device)
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    check_lasting(out)
    if (out / "timing.csv").exists() or (out / "results.csv").exists():
        raise InputError(f"{out} already holds results. Give --out another folder, or remove it.")
    datasets = load_datasets(plan.study, progress)
    check_applies(plan.obstacles(datasets), len(plan.methods), len(datasets))
    if any(method.uses_structure for method in plan.methods.values()):
        for data in datasets.values():  # Refuse an explosion of cliques before anything is timed.
            with_structure(data, study.cliques, progress)
    for data in datasets.values():  # Refuse a transform that fails, too.
        with_transforms(data, plan.methods.values(), progress)

    setup = plan.setup(device, eager=eager, many_fits=False)
    settings = {
        "device": device,
        "precision": plan.precision,
        "eager": eager,
        "cliques": study.cliques,
        "repeats": repeats,
    }
    record = {
        "format_version": FORMAT_VERSION,
        "settings": {**settings, **sizes},
        "configs": configs,
        "datasets": {name: data.describe() for name, data in datasets.items()},
        "environment": describe(),
    }
    rows: list[dict[str, Any]] = []
    cells = [(method, dataset) for dataset in datasets for method in setup.methods]
    for done, (name, dataset) in enumerate(cells):
        progress(f"Timing {name} on {dataset}", done, len(cells))
        data = datasets[dataset]
        config = plan.configure(name, lambda space: space.first, data)
        if reason := setup.methods[name].unsupported_reason(data.dataset, data.task):
            timings = Timings(status="n/a", reason=reason)
        else:
            timings = time_cell(
                TimingJob(
                    method=name, config=config, data=data, setup=setup,
                    cliques=study.cliques, repeats=repeats,
                )
            )  # fmt: skip
        rows += ({"method": name, "dataset": dataset} | row for row in _rows(timings))
        out.mkdir(parents=True, exist_ok=True)
        with atomic_write(out / "timing.json") as file:
            file.write(json.dumps(record, indent=2).encode())
        write_csv(pd.DataFrame(rows), out / "timing.csv")
    return pd.DataFrame(rows)


def _rows(timings: Timings) -> Iterator[dict[str, Any]]:
    for metric, unit in UNITS.items():
        for repeat, value in enumerate(timings.values.get(metric, [float("nan")])):
            yield {
                "metric": metric,
                "repeat": repeat,
                "value": value,
                "unit": unit,
                "mode": timings.mode,
                "status": timings.status,
                "reason": timings.reason,
            }
