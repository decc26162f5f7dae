"""The configurations that a search tries first."""

import json

import pytest

import bench
from bench.search.sampling import propose
from bench.study import plan
from cosgnn.errors import InputError
from search_spaces.portfolio import PORTFOLIO
from search_spaces.space import load_spaces, parse_space
from tests.bench.support import assert_same_run, toy_sweep
from tests.bench.test_search import protocol

OWN = [{"x": 7, "y": 1}, {"x": 6, "y": 2}, {"x": 5, "y": 3}, {"x": 4, "y": 4}]


def opening(space, **changes):
    return propose(space, protocol(**changes), 0, [], 4, {})


def tried(run):
    return [json.loads(config) for config in run.fits.query("fold == 1").config]


@pytest.mark.parametrize("method", ["gin", "cos-gcn", "gine", "ocgtl", "glocalkd"])
def test_a_shipped_method_tries_each_value_of_the_portfolio_that_its_space_has(method):
    space = load_spaces("default").of(method)
    first, *others = opening(space, portfolio=PORTFOLIO)
    assert first == space.first
    for config, wanted in zip(others, PORTFOLIO, strict=True):
        held = {k: v for k, v in wanted.items() if k in space.axes and v in space.axes[k]}
        assert len(held) >= 3 and config | held == config


def test_a_value_outside_the_space_is_never_tried():
    space = parse_space({"readout": ["mean", "max"], "lr": {"low": 0.1, "high": 0.2}})
    configs = opening(space, portfolio=PORTFOLIO)
    assert all(config[name] in axis for config in configs for name, axis in space.axes.items())
    assert configs[2]["readout"] == "max"


@pytest.mark.parametrize(("method", "sampler"), [("wl", "tpe"), ("gin", "random"), ("gin", "grid")])
def test_other_spaces_and_samplers_are_unchanged(method, sampler):
    space = load_spaces("default").of(method)
    assert opening(space, sampler=sampler, portfolio=PORTFOLIO) == opening(space, sampler=sampler)


def test_a_run_keeps_its_portfolio_when_the_shipped_one_changes(tmp_path, monkeypatch):
    whole = toy_sweep(tmp_path / "whole", portfolio=OWN, trials=6)
    assert tried(whole)[1:5] == OWN
    with monkeypatch.context() as earlier:
        earlier.setattr(plan, "PORTFOLIO", OWN)
        toy_sweep(tmp_path / "grown", trials=2)
    assert_same_run(toy_sweep(tmp_path / "grown", trials=6).folder, whole.folder)
    with pytest.raises(InputError, match="portfolio was"):
        toy_sweep(tmp_path / "grown", portfolio=[])
    best = bench.best_study(whole.folder)
    assert bench.sweep(best, out=tmp_path / "best", serial=True, report=False).complete


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"portfolio": [{"x": 99}]}, "x: 99, which is in no method's space"),
        ({"portfolio": [{"ks": 1}]}, "ks: 1, which is in no method's space"),
        ({"portfolio": OWN, "sampler": "random"}, "takes no portfolio"),
        ({"portfolio": {"x": 1}}, "portfolio"),
    ],
)
def test_a_portfolio_without_effect_is_refused(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        toy_sweep(tmp_path, **keys)
