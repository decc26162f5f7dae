"""What a model's own optimiser and loss do to its space, its sweep and its export."""

import json

import pytest
from torch import optim

import bench
from bench.methods import own
from bench.study.plan import make_plan
from cosgnn.errors import InputError
from search_spaces.study import load_study
from tests.training.test_own_training import Net, one_cycle

SMALL = {"datasets": ["demo-cycles"], "folds": 3, "epochs": 3, "max_graphs": 30}
SMALL |= {"serial": True, "report": False, "device": "cpu"}


class Fixed(Net):
    configure_optimizers = one_cycle


class Searched(Net):
    search_space = {"momentum": [0.9, 0.0], "optimizer": ["SGD", "RMSprop"]}  # noqa: RUF012

    def __init__(self, in_channels, out_channels, optimizer, lr=1.0):
        super().__init__(in_channels, out_channels)
        self.kind, self.lr = getattr(optim, optimizer), lr

    def configure_optimizers(self, momentum, epochs):
        optimiser = self.kind(self.parameters(), self.lr, momentum=momentum)
        return optimiser, optim.lr_scheduler.LambdaLR(optimiser, lambda e: 1 - e / (epochs - 1))


class Needy(Net):
    def configure_optimizers(self, beta): ...


@pytest.fixture(autouse=True)
def _hooks_are_allowed(monkeypatch):
    monkeypatch.setattr("bench.custom.attributes.check_attributes", lambda kind: None)


def axes(kind, **space):
    study = {"methods": [f"{__name__}:{kind}"], "datasets": ["any"]}
    (found,) = make_plan(load_study(study, space={"base": "wide"} | space)).spaces.values()
    return found.axes.keys()


def test_only_the_settings_that_reach_something_are_searched():
    assert not axes("Fixed", class_weights=True) & {"lr", "weight_decay", "class_weights"}
    assert axes("Searched") & {"lr", "weight_decay", "momentum"} == {"lr", "momentum"}
    assert "weight_decay" in axes("Fixed", methods={"fixed": {"own_optimizer": False}})


@pytest.mark.parametrize(
    ("kind", "settings", "told"),
    [
        ("Fixed", {"lr": 0.1}, "lr would change nothing for fixed, which has its own configure"),
        ("Fixed", {"class_weights": True}, "which has its own loss"),
        ("Fixed", {"own_loss": [True, False]}, "takes one value"),
        ("Net", {"own_optimizer": True}, "brings no configure_optimizers"),
        ("Needy", {}, "configure_optimizers needs a value for 'beta'"),
    ],
)
def test_a_setting_without_effect_or_without_a_value_is_refused(kind, settings, told):
    with pytest.raises(InputError, match=told):
        axes(kind, methods={kind.lower(): settings})


def test_each_setting_changes_the_fit_and_an_export_repeats_it(tmp_path):
    space, run = {"lr": [0.01, 0.001]}, tmp_path / "run"
    methods = [f"{__name__}:Searched"]
    fits = bench.sweep(methods=methods, space=space, metric="F1-score", out=run, **SMALL).fits
    assert fits.query("fold == 0").loss.nunique() == 8
    assert bench.export_model(run, out=tmp_path / "model", fold=0).reproduced


def test_a_run_that_ignored_the_hooks_goes_on_without_them(tmp_path, monkeypatch):
    study = {"methods": [f"{__name__}:Fixed"], "out": tmp_path / "run"} | SMALL
    with monkeypatch.context() as earlier:
        earlier.setattr(own, "with_hooks", lambda kind, space, written: space)
        bench.sweep(trials=1, **study)
    configs = [json.loads(text) for text in bench.sweep(trials=2, **study).fits.config]
    assert len(configs) == 6 and all("lr" in c and "own_optimizer" not in c for c in configs)
