"""The registry's entries, and the fast paths that they claim."""

import pickle

import pytest
from torch.testing import assert_close

from bench.methods.shipped import augmented
from cosgnn.errors import InputError
from cosgnn.training.model.building import check_network, find_network
from tests.augment.helpers import spec
from tests.training.fits import engine, outcome, run

FAST = [
    "cos-sage", "cos-gat", "rgin", "gsn-v", "nested-gcn", "nested-gin", "lagcn",
    "g-mixup-cos-gcn", "dummy-sage", "dummy-cos-gat", "mvpool-gat", "mvpool-cos-gcn",
]  # fmt: skip


def test_every_entry_describes_its_network():
    assert len(augmented.METHODS) == 10 + 3 * 8
    for method in augmented.METHODS:
        network = find_network(method.network)
        assert network.uses_structure == method.uses_structure == ("cos-" in method.name)
        assert pickle.loads(pickle.dumps(network)) is network


@pytest.mark.parametrize("method", FAST)
def test_a_captured_merged_fit_follows_the_plain_one(gpu, method):
    options = {"readout": "mean"} | ({"dummy_weight": 0.1} if "dummy" in method else {})
    fit_spec = spec(method, lr=1e-3, epochs=2, options=options)
    fast = run(fit_spec, engine(gpu))
    plain = run(fit_spec, engine(gpu, merge_twins=False, record=False))
    assert fast.recorded and not plain.recorded
    assert_close(outcome(fast), outcome(plain), rtol=0, atol=1e-4)


@pytest.mark.parametrize("method", ["g-mixup-gcn", "rgin"])
def test_a_fit_inherits_nothing_from_the_last_of_its_shape(gpu, method):
    used = engine(gpu)
    run(spec(method, seed=1, epochs=1), used)
    fit_spec = spec(method, epochs=1)
    assert outcome(run(fit_spec, used)) == outcome(run(fit_spec, engine(gpu)))


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("mvpool-gat", {"pool_ratio": 0}, "pool_ratio must be a number from"),
        ("mvpool-gin", {"heads": 2}, "no option 'heads'.*train_eps, pool_ratio"),
        ("dummy-gcn", {"dummy_weight": "one"}, "dummy_weight must be"),
        ("g-mixup-gin", {"mixup_strength": 2}, "from 0 to 1"),
        ("nested-gin", {"readout": "max"}, "mean, sum"),
        ("nested-gcn", {"hops": 0}, "at least 1"),
        ("dropgnn", {"runs": -1}, "runs must be"),
        ("gsn-v", {"max_cycle": 2}, "from 3 to 20"),
        ("lagin", {"draws": 0}, "at least 1"),
    ],
)
def test_bad_options_are_explained(method, options, message):
    with pytest.raises(InputError, match=message):
        check_network(spec(method).network, options)
