import gzip
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosgnn.data.loading import load_dataset
from cosgnn.data.splits import splits_fingerprint, stratified_folds
from cosgnn.data.splits.published import find_published_splits
from cosgnn.errors import InputError


@given(
    st.lists(st.integers(0, 6), min_size=10, max_size=80), st.integers(3, 10), st.integers(0, 99)
)
def test_folds_are_stratified_partitions(labels, folds, seed):
    labels = np.array(labels)
    splits = stratified_folds(labels, folds, seed)
    tests = [split.test["test"] for split in splits]
    everything = list(range(len(labels)))
    assert sorted(np.concatenate(tests)) == everything
    for fold, split in enumerate(splits):
        assert split.validation["validation"].tolist() == tests[fold - 1].tolist()
        assert sorted([*split.train, *tests[fold - 1], *tests[fold]]) == everything
    counts = np.array([np.bincount(labels[test], minlength=7) for test in tests])
    assert np.ptp(counts, axis=0).max() <= 1
    assert np.ptp(counts.sum(axis=1)) <= 1


def test_the_seed_fixes_the_folds():
    labels = np.repeat([0, 1], 30)
    prints = [splits_fingerprint(stratified_folds(labels, 5, seed)) for seed in (0, 0, 1)]
    assert prints[0] == prints[1] != prints[2]


def test_folds_of_stored_runs_never_change():
    assert stratified_folds(np.repeat([0, 1], 6), 3, 0)[0].test["test"].tolist() == [0, 3, 7, 11]


@pytest.mark.parametrize(
    ("folds", "seed", "message"), [(2, 0, "at least 3"), (7, 0, "7 folds of 6"), (3, -1, "seed")]
)
def test_impossible_folds(folds, seed, message):
    with pytest.raises(InputError, match=message):
        stratified_folds(np.arange(6) % 2, folds, seed)


def fold(train=range(100), validation=range(100, 120), test=range(120, 150)):
    return {"test": [*test], "model_selection": [{"train": [*train], "validation": [*validation]}]}


@pytest.fixture(scope="module")
def dataset():
    return load_dataset("demo-cycles")


def test_published_splits_plain_or_zipped(tmp_path, dataset):
    assert find_published_splits(tmp_path, dataset) is None
    content = json.dumps([fold(), fold(train=range(50))])
    (tmp_path / "DEMO-cycles_splits.json.gz").write_bytes(gzip.compress(content.encode()))
    zipped = find_published_splits(tmp_path, dataset)
    assert [len(split.train) for split in zipped] == [100, 50]
    assert zipped[0].validation["validation"].tolist() == [*range(100, 120)]
    assert zipped[0].test["test"].tolist() == [*range(120, 150)]

    plain = tmp_path / "demo-cycles_splits.json"
    plain.write_text(content, "utf-8-sig")
    assert splits_fingerprint(find_published_splits(tmp_path, dataset)) == splits_fingerprint(
        zipped
    )
    plain.write_text(json.dumps([fold()]))
    with pytest.raises(InputError, match="different splits"):
        find_published_splits(tmp_path, dataset)


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        ([fold(), fold(test=[5, 149])], "fold 1: the train and test sets overlap .* graph 5"),
        ([fold(test=[119, 149])], "the validation and test sets overlap"),
        ([fold(validation=[99])], "the train and validation sets overlap"),
        ([fold(test=[150])], "fold 0, test set: 150 is not a graph"),
        ([fold(train=[-1])], "train set: -1 is not a graph"),
        ([fold(train=[0.5])], "0.5 is not a graph"),
        ([fold(train=[3, 3])], "graph 3 is repeated"),
        ([fold(validation=[])], "validation set: must be a list of at least one"),
        ([fold(test=[120])], "covers only graphs 0 to 120, but demo-cycles has 150"),
        ([{"test": [1]}], "fold 0: needs a test set and exactly one pair"),
        ([[1, 2]], "fold 0: needs"),
        ({}, "holds no list of folds"),
    ],
)
def test_bad_published_splits(tmp_path, dataset, folds, message):
    (tmp_path / "demo-cycles_splits.json").write_text(json.dumps(folds))
    with pytest.raises(InputError, match=message):
        find_published_splits(tmp_path, dataset)


def test_truncated_split_file(tmp_path, dataset):
    (tmp_path / "demo-cycles_splits.json.gz").write_bytes(gzip.compress(b"[1, 2, 3]")[:-6])
    with pytest.raises(InputError, match=r"Cannot read .*splits.json.gz"):
        find_published_splits(tmp_path, dataset)
