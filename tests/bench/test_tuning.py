"""`bench.trainable` and `bench.param_space` in a user's own Tuner."""

import gc
import math

import numpy as np
import pytest
import torch
from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search.optuna import OptunaSearch

import bench
from bench.methods import METHODS
from bench.tuning import trials
from cosgnn.errors import InputError
from search_spaces.space import load_spaces
from tests.bench.support import ALPHA

KEYS = {"folds": 3, "epochs": 5, "seed": 2, "device": "cpu"}
HEARD = []
SCHEDULED = """
import torch
from torch_geometric.nn import global_add_pool

class Scheduled(torch.nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.linear, self.steps = torch.nn.Linear(in_channels, out_channels), 0

    def forward(self, x, batch):
        self.steps += self.training
        x = torch.nn.functional.dropout(x, 0.3, self.training)
        return global_add_pool(self.linear(x), batch) / (1 + self.steps)
"""


def curve(trial, key="validation_loss"):
    reports = [trial.step()]
    while not reports[-1]["done"]:
        reports.append(trial.step())
    return [report[key] for report in reports]


class PauseEachEpoch(FIFOScheduler):
    def on_trial_result(self, tune_controller, trial, result):
        return self.PAUSE


class Listener(tune.Callback):
    def on_trial_result(self, result, **_):
        HEARD.append(result)


@pytest.mark.ray
def test_paused_and_restored_trials_give_the_curves_of_a_sweep(tmp_path):
    space = {"base": "default", "lr": [0.01, 0.002], "hidden_channels": 16}
    run = tmp_path / "run"
    bench.sweep(
        methods=["cos-gin"], datasets=["demo-cycles"], space=space, trials=2, serial=True,
        report=False, out=run, **KEYS,
    )  # fmt: skip
    searched = bench.load_search(run, "cos-gin", "demo-cycles", 1).trials
    trainable = bench.trainable("cos-gin", "demo-cycles", fold=1, **KEYS)

    class Fragile(trainable):
        def step(self):
            assert self.iteration < 2 or not (tmp_path / "fragile").exists()
            return super().step()

    def tuner(trial, name, scheduler=None, **options):
        return tune.Tuner(
            Fragile,
            param_space=trial.user_attrs["config"],
            tune_config=tune.TuneConfig(scheduler=scheduler, reuse_actors=True),
            run_config=tune.RunConfig(
                name, str(tmp_path), verbose=0, callbacks=[Listener()], **options
            ),
        )

    def assert_as_in_sweep(result, trial):
        assert {r["epoch"]: r["validation_score"] for r in HEARD} == trial.intermediate_values
        assert trial.user_attrs["loss"] in [report["validation_loss"] for report in HEARD]
        HEARD.clear()
        assert result.metrics["best_validation_score"] == trial.value

    with bench.local_ray(cpus=1):
        assert_as_in_sweep(tuner(searched[0], "paused", PauseEachEpoch()).fit()[0], searched[0])
        (tmp_path / "fragile").touch()
        each_epoch = tune.CheckpointConfig(checkpoint_frequency=1)
        assert tuner(searched[1], "cut", checkpoint_config=each_epoch).fit().errors
    (tmp_path / "fragile").unlink()
    with bench.local_ray(cpus=1):
        restored = tune.Tuner.restore(str(tmp_path / "cut"), Fragile, resume_errored=True).fit()
    assert_as_in_sweep(restored[0], searched[1])
    assert restored[0].metrics["iterations_since_restore"] == 3


def test_an_own_model_resumes_with_its_counters_and_its_random_draws(tmp_path):
    (tmp_path / "scheduled_net.py").write_text(SCHEDULED)
    trainable = bench.trainable(f"{tmp_path}/scheduled_net.py:Scheduled", "demo-cycles", **KEYS)
    whole, first, resumed = (trainable({"averaging": 0.2}) for _ in range(3))
    start = [first.step()["validation_loss"] for _ in range(2)]
    resumed.load_checkpoint(first.save_checkpoint(""))
    assert start + curve(resumed) == curve(whole)


def test_a_reused_trial_starts_afresh_and_a_repeat_has_another_seed():
    trainable = bench.trainable("gin", "demo-cycles", **KEYS)
    reused = trainable({"lr": 0.1})
    reused.step()
    assert reused.reset_config({"lr": np.float64(0.01), "batch_size": np.int64(32)})
    expected = curve(trainable({"lr": 0.01, "batch_size": 32}))
    assert curve(reused) == expected != curve(trainable({"lr": 0.01, "repeat": 1}))


def test_a_checkpoint_goes_on_under_another_learning_rate():
    trainable = bench.trainable("gin", "demo-cycles", **KEYS)
    donor, frozen = (trainable({"lr": lr, "averaging": 0.0}) for lr in (0.01, 0.0))
    donor.step()
    frozen.load_checkpoint(donor.save_checkpoint(""))
    assert frozen.step()["epoch"] == 2
    networks = (trial._fitting.model().save()[1] for trial in (donor, frozen))
    before, after = ({k: v for k, v in n.items() if k.endswith("weight")} for n in networks)
    torch.testing.assert_close(after, before)


def test_the_trials_are_not_given_the_test_labels():
    job = bench.trainable("gin", "demo-cycles", fold=1, **KEYS).reference.fetch()
    split = job.data.splits[1]
    unseen = np.delete(job.data.dataset.labels, [*split.train, *split.validation["validation"]])
    assert len(unseen) == 50 and not unseen.any() and not split.test


def test_the_data_is_freed_with_its_trainable():
    token = bench.trainable("majority", "demo-cycles").reference._token
    gc.collect()
    assert token not in trials._jobs


def test_a_trainer_that_only_runs_whole_fits_reports_their_curves():
    trial = bench.trainable(ALPHA, "demo-cycles", space={"x": [3, 1]}, **KEYS)({})
    scores = curve(trial, "validation_score")
    assert len(scores) == 5 and scores == sorted(scores) and scores[0] < scores[-1]


def test_a_fit_that_diverges_ends_without_a_score():
    trial = bench.trainable("gin", "demo-regression", task="regression", **KEYS)({"lr": 1e30})
    assert math.isnan(curve(trial, "validation_score")[-1])


@pytest.mark.parametrize("name", ["cos-gin", "trees", "majority", "glocalkd", "auto"])
@pytest.mark.parametrize("space", ["default", "wide"])
def test_optuna_samples_the_methods_own_space(name, space):
    search = OptunaSearch(metric="validation_score", mode="max", seed=0)
    search.set_search_properties("validation_score", "max", bench.param_space(name, space=space))
    for number in range(5):
        config = search.suggest(str(number))
        assert isinstance(config, dict)
        for member in config if METHODS[name].members else [name]:
            axes, own = load_spaces(space).of(member).axes, config.get(member, config)
            assert all(own[key] in axis for key, axis in axes.items() if axis.size > 1)


@pytest.mark.parametrize(
    ("method", "keys", "told"),
    [
        ("gni", {}, "Did you mean 'gin'"),
        ("gin", {"fold": 10}, "folds 0 to 9"),
        ("gin", {"trials": 4}, "means nothing to a trainable"),
        ("gin", {"epoch": 4}, "Did you mean 'epochs'"),
        ("gin", {"methods": ["gcn"]}, "members of an ensemble"),
        ("ocgin", {}, "cannot do classification"),
    ],
)
def test_a_mistake_is_refused_before_any_trial(method, keys, told):
    with pytest.raises(InputError, match=told):
        bench.trainable(method, "demo-cycles", **keys)


def test_a_misspelt_setting_fails_its_trial_by_name():
    with pytest.raises(InputError, match="no setting 'hidden'"):
        bench.trainable("gin", "demo-cycles")({"hidden": 3})
