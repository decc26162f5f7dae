"""What this machine will use for training, why, and how fast that is."""

import warnings
from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from torch.testing import assert_close

from bench.environment import choose_device, describe, gpu_count
from bench.errors import SweepError
from bench.measures.peer.race import FOLDS, Race
from cosgnn.data.dataset import Dataset
from cosgnn.data.synthetic.demo import generate_demo
from cosgnn.errors import summary
from cosgnn.gpu.levels import ABOUT, Level
from cosgnn.gpu.verdict import SlowerPathWarning, check_gpu, lower
from cosgnn.training.engine import Engine

METHODS = ("gin", "cos-gin")
COPIES = 7
"""Of a generated set, which makes about a thousand graphs."""
SECONDS = 3.0
"""Roughly how long each side of a timing may take."""


def examine(asked: str | None) -> Iterator[str]:
    """Yield the findings line by line. Raises `SweepError` if nothing can be trained here."""
    device, machine = choose_device(asked), describe(gpus=False)
    hardware = machine["hardware"]
    yield ", ".join(f"{package} {version}" for package, version in machine["versions"].items())
    yield f"{hardware['cpu']}, {hardware['cores']} cores, {hardware['memory_gib']} GiB"
    if device == "cuda":
        for index in range(gpu_count()):
            level = yield from _examine_gpu(index)
            device = "cpu" if index == 0 and level == Level.CPU else device
    else:
        yield f"\ncosgnn uses the CPU, {'as asked' if asked else _why_no_gpu()}."
    if "ray" not in machine["versions"]:
        yield "Ray is not installed, so sweeps need --serial."
    try:
        yield from _examine_training(device)
    except Exception as error:
        raise SweepError(f"Training does not work on this machine: {summary(error)}") from error


def _why_no_gpu() -> str:
    if torch.version.cuda is None:
        return "since this build of torch has no CUDA"
    return "since torch finds no GPU (see nvidia-smi and CUDA_VISIBLE_DEVICES)"


def _examine_gpu(index: int) -> Generator[str, None, Level]:
    yield f"\nChecking GPU {index}, {torch.cuda.get_device_name(index)}. This can take a minute."
    verdict = check_gpu(index, again=True)
    with warnings.catch_warnings(action="ignore", category=SlowerPathWarning):
        lower(index, verdict)
    for level in list(Level)[1:]:
        word = {0: "passed", 1: "FAILED"}.get(max(level - verdict.level, 0), "not run")
        yield f"  {word:8}{level.label:9}{ABOUT[level].check}"
    yield verdict.explain()
    return verdict.level


def _examine_training(device: str) -> Iterator[str]:
    folds = FOLDS if device == "cuda" else 1
    side = "All ten folds at once" if device == "cuda" else "One fit on one thread"
    yield (
        f"\n{side}, on {len(_dataset().labels):,} generated graphs at default settings, against "
        "the faster of PyG's edge-list and sparse loops. Milliseconds for an epoch of one fold:"
    )
    for method in METHODS:
        race = Race(method, _dataset(), device, {})
        _require_plain_results(race)
        ours = race.ours(folds, race.affordable_epochs(folds, SECONDS))
        theirs = race.theirs(*race.faster_loop(SECONDS / 2))
        yield (
            f"  {method:9}cosgnn {1e3 * ours:6.1f}   PyG {1e3 * theirs:6.1f}   {theirs / ours:.1f}x"
        )


def _require_plain_results(race: Race) -> None:
    """A few steps on the fast path against the same on the CPU's plain one."""
    spec = race.spec(0, 1)
    config = replace(spec.config, lr=1e-4)
    spec = replace(spec, config=config, split=replace(spec.split, train=spec.split.train[:160]))
    data = race.dataset.graphs, race.dataset.labels, race.scorer, race.structure
    engines = (
        Engine(*data, race.device, precision="float32"),
        Engine(*data, merge_twins=False, record=False, precision="float32"),
    )
    fast, plain = (next(engine.run([spec])).selections["validation"] for engine in engines)
    assert_close(fast.probabilities, plain.probabilities, rtol=0, atol=5e-4)


@cache
def _dataset() -> Dataset:
    demo = generate_demo("demo-cycles")
    copies = np.tile(np.arange(len(demo.labels)), COPIES)
    return replace(demo, graphs=demo.graphs.select(copies), labels=demo.labels[copies])
