from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosgnn.data.loading import load_dataset
from cosgnn.data.options import DataOptions
from cosgnn.data.partition import make_splits
from cosgnn.data.splits import splits_fingerprint, stratified_folds
from cosgnn.data.splits.folds import grouped_folds
from cosgnn.data.splits.shifts import concept_split, covariate_split
from cosgnn.errors import InputError


def assert_partition(split, count):
    assert sorted(np.concatenate(list(split.sets.values()))) == list(range(count))


def test_classes_get_the_usual_folds():
    dataset = load_dataset("demo-motifs")
    folds, kind = make_splits(dataset, 5, 3)
    assert kind == "stratified"
    assert splits_fingerprint(folds) == splits_fingerprint(stratified_folds(dataset.labels, 5, 3))


def test_every_fold_spans_the_values():
    dataset = load_dataset("demo-regression")
    ranks = dataset.labels[:, 0].argsort().argsort()
    for split in make_splits(dataset, 10, 0).folds:
        assert sorted(ranks[split.test["test"]] // 10) == list(range(15))


def test_a_rare_task_reaches_every_fold():
    dataset = load_dataset("demo-tasks")
    assert np.isnan(dataset.labels).any(axis=0).all()
    dataset.labels[:, 2] = np.arange(150) < 10
    for split in make_splits(dataset, 10, 0).folds:
        assert dataset.labels[split.test["test"], 2].sum() == 1


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 12))), st.integers(0, 9))
def test_groups_stay_together(rows, seed):
    strata, groups = np.array([*rows, (0, 0), (0, 1), (1, 2)]).T
    for split in grouped_folds(strata, groups, 3, seed):
        assert_partition(split, len(groups))
        assert all(map(len, split.sets.values()))
        assert sum(len(set(groups[s])) for s in split.sets.values()) == len(set(groups))


def test_grouped_folds_balance_a_rare_class():
    groups = np.arange(400) // 4
    for split in grouped_folds((groups < 10).astype(int), groups, 5, 0):
        assert (len(split.test["test"]), np.sum(split.test["test"] < 40)) == (80, 8)


def test_covariate_cuts_move_to_the_end_of_a_domain():
    domain = np.random.default_rng(0).permutation(np.arange(100) // 7)
    split = covariate_split(domain, 0)
    assert_partition(split, 100)
    assert [len(graphs) for graphs in split.sets.values()] == [64, 10, 7, 10, 9]
    assert set(domain[split.validation["ood_validation"]]) == {12}
    assert set(domain[split.test["ood_test"]]) == {13, 14}


def test_concept_shift_reverses_a_correlation():
    domain, labels = np.arange(4000) // 100, np.arange(4000) % 2 * 1.0
    split = concept_split(domain, labels, 0)
    assert_partition(split, 4000)
    correlation = {n: np.corrcoef(domain[s] < 20, labels[s])[0, 1] for n, s in split.sets.items()}
    assert min(correlation["train"], correlation["id_test"]) > 0.6
    assert correlation["ood_test"] < -0.8


def test_size_shift_on_any_set():
    dataset = load_dataset("good-motif-size-covariate-small").select(slice(None))
    dataset = load_dataset(dataset, options=DataOptions(shift="Size"))
    (split,), kind = make_splits(dataset, 10, 0)
    sizes = np.diff(dataset.graphs.node_ptr)
    assert (kind, list(split.validation)) == ("shift", ["id_validation", "ood_validation"])
    assert sizes[split.train].max() < sizes[split.validation["ood_validation"]].min()
    assert sizes[split.validation["ood_validation"]].max() < sizes[split.test["ood_test"]].min()
    with pytest.raises(InputError, match="leaves no graph for the ood_validation"):
        make_splits(dataset.select([0] * 50), 10, 0)
    with pytest.raises(InputError, match="Cannot make 3 folds of 2 groups"):
        make_splits(replace(dataset, shift="", groups=np.arange(600) % 2), 3, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unlabelled": True}, "no labels"),
        ({"regression": True}, "no values to predict"),
        ({"shift": "scaffold"}, "no scaffolds"),
        ({"shift": "time"}, "Unknown shift"),
        ({"shift": "size", "group_column": "lab"}, "Give only one"),
        ({"group_column": "lab"}, "group_column cannot apply"),
    ],
)
def test_options_that_cannot_be_honoured_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        make_splits(load_dataset("demo-cycles", options=DataOptions(**options)), 3, 0)


def test_options_survive_being_stored():
    options = DataOptions(label_columns="a, b", node_labels=["c"], shift="size")
    assert (options.label_columns, DataOptions(**asdict(options))) == (("a, b",), options)
