"""Labels, splits and measurements as people write them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from cosgnn.data.loading import load_dataset
from cosgnn.data.options import DataOptions
from cosgnn.data.partition import make_splits
from cosgnn.data.tabular.labels import category_code
from cosgnn.errors import InputError
from tests.data.graph_views import label_names
from tests.molecules import table

pytest.importorskip("rdkit")

YES = ["1", "1.0", "TRUE", "true", "Y", "Yes", "active", "ACTIVE"]
NO = ["0", "0.0", "FALSE", "False", "n", "no", "Inactive", "not active"]
GAPS = ["", "NA", "ND", "n.d.", "-", "not tested", "None", "Inconclusive", "#VALUE!"]


def load(labels, columns=None, **options):
    return load_dataset(table(labels, **columns or {}), options=DataOptions(**options))


@given(st.lists(st.sampled_from(YES + NO + GAPS), max_size=12), st.sampled_from(YES))
def test_any_mix_of_spellings_is_two_classes_and_gaps(words, yes):
    words = [*words, yes, "no"]
    expected = [1 if word in YES else 0 if word in NO else np.nan for word in words]
    dataset = load(words)
    assert dataset.labels.tolist() == [label for label in expected if label in (0, 1)]
    assert [row.row for row in dataset.skipped] == [i for i, w in enumerate(words) if w in GAPS]
    tasks = load(words, {"other": words}, label_columns=["label", "other"])
    assert_array_equal(tasks.labels.T, [expected, expected])


@pytest.mark.parametrize(
    ("common", "rare", "positive"),
    [
        ("active", "inactive", "active"),
        ("1", "-1", "1"),
        ("T", "F", "T"),
        ("active", "decoy", "active"),
        ("hit", "inactive", "hit"),
        ("toxic", "non-toxic", "toxic"),
        ("soluble", "Insoluble", "soluble"),
        ("BBB+", "BBB-", "BBB+"),
        ("+", "-", "+"),
        ("1", "2", "2"),
        ("2", "1", "1"),
        ("wild type", "mutant", "mutant"),
        ("Y", "X", "X"),
    ],
)
def test_the_positive_class_is_what_its_word_means_or_else_the_rarer(common, rare, positive):
    words = [common, rare, common]
    dataset = load(words)
    assert (dataset.classes[1], label_names(dataset)) == (positive, words)
    for named in (common, rare):
        assert load(words, positive_class=named.upper()).classes[1] == named


def test_the_test_labels_of_an_own_split_do_not_decide_the_positive_class():
    split = {"split": ["train"] * 3 + ["test"] * 4}
    for test in ("a", "b"):
        assert load([*"aab", *test * 4], split, split_column="split").classes == ("a", "b")


@pytest.mark.parametrize(
    "words",
    [
        ["-1", "0", "1"],
        ["+", "-", "0"],
        ["mild", "none", "severe"],
        ["CA", "ND", "NT"],
        ["F", "N", "T"],
        ["+", "++", "-"],
    ],
)
def test_words_that_are_classes_stay_apart(words):
    assert label_names(load(words * 2)) == words * 2


def test_a_positive_class_that_cannot_apply_is_refused():
    with pytest.raises(InputError, match=r"no class 'c'.*a \(1 graphs\), b \(2 graphs\)"):
        load([*"abb"], positive_class="c")
    with pytest.raises(InputError, match="does not have two classes"):
        load([*"abc"], positive_class="c")


def test_letter_case_parts_symbols_but_not_words():
    assert category_code("Donor") == category_code("DONOR") != category_code("Donor", version=1)
    assert len(set(map(category_code, ["Co", "CO", "C", "c"]))) == 4


@pytest.mark.parametrize(
    "names",
    [
        ("Training set", "Validation Set", "TEST SET"),
        ("tr", "va", "te"),
        ("train_data", "dev", "tst"),
    ],
)
def test_names_of_sets_give_one_fold(names):
    column = {"split": np.repeat(names, [6, 2, 2])}
    (split,) = load([0, 1] * 5, column, split_column="split").splits
    assert [graphs.tolist() for graphs in split.sets.values()] == [[*range(6)], [6, 7], [8, 9]]


@pytest.mark.parametrize(
    "values",
    [
        np.repeat([0, 1, 2], [6, 3, 3]),
        ["learn", "tune", "final"] * 4,
        ["train A", "train B", "internal test", "external test"] * 3,
    ],
)
def test_what_could_be_sets_is_not_rotated_as_folds(values):
    with pytest.raises(InputError, match=r"could be sets.*--group-column"):
        load([0, 1] * 6, {"split": values}, split_column="split")


def test_the_spelling_of_folds_and_groups_changes_no_split():
    numbers = np.arange(24) // 2

    def tests(values, option):
        folds = make_splits(load([0, 1] * 12, {"c": values}, **{option: "c"}), 4, 0).folds
        return [split.test["test"].tolist() for split in folds]

    for option in ("split_column", "group_column"):
        assert tests(numbers, option) == tests([f"Fold {n + 1}" for n in numbers], option)


def test_bounds_are_skipped_and_mixed_units_refused():
    assay = {
        "Standard Value": [10, 20, 30, 40],
        "Standard Relation": ["'='", "'>'", "", "<="],
        "Standard Units": ["uM", "nM", "µM", "nM"],
        "pChEMBL Value": ["5", "ND", "7", "8"],
    }
    dataset = load([0] * 4, assay, label_columns="standard value", regression=True)
    assert dataset.labels.tolist() == [[10], [30]]
    assert dataset.skipped[0].reason == "Standard Value is only a bound (> 20)"
    assay["Standard Relation"] = ["="] * 4
    with pytest.raises(InputError, match=r"row 1.*several units \(uM, nM\)"):
        load([0] * 4, assay, label_columns="Standard Value", regression=True)
    both = load([1, 2, 3, 4], assay, label_columns=["label", "pChEMBL Value"], regression=True)
    assert_array_equal(both.labels.T, [[1, 2, 3, 4], [5, np.nan, 7, 8]])


@pytest.mark.parametrize(
    ("source", "option"),
    [
        (table([0, 1], mass=[1, 2]), "node_attributes"),
        (table([0, 1]), "edge_labels"),
        ("demo-cycles", "label_columns"),
        ("demo-cycles", "smiles_column"),
    ],
)
def test_an_option_without_effect_is_refused(source, option):
    with pytest.raises(InputError, match=f"{option} .* has no effect"):
        load_dataset(source, options=DataOptions(**{option: "mass"}))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["1,0", "1,0", "0,0"], [1, 1, 0]),
        (["WAHR", "WAHR", "FALSCH"], [1, 1, 0]),
        (["toxic", "Toxic.", "non-toxic", "unknown", "Not toxic", "nontoxic"], [1, 1, 0, 0, 0]),
        (["none", "1", "2", "none"], [2, 0, 1, 2]),
    ],
)
def test_further_spellings_of_classes(words, expected):
    assert load(words).labels.tolist() == expected


def test_a_task_may_be_a_word_and_its_negation():
    tasks = load([1, 0, 1], {"b": ["toxic", "", "non-toxic"]}, label_columns=["label", "b"])
    assert_array_equal(tasks.labels[:, 1], [1, np.nan, 0])


def test_fold_minus_one_is_never_tested():
    splits = load([0, 1] * 6, {"fold": [-1] * 6 + [0, 1, 2] * 2}, split_column="fold").splits
    assert [split.test["test"].tolist() for split in splits] == [[6, 9], [7, 10], [8, 11]]
    assert all(set(range(6)) < set(split.train) for split in splits)


def test_a_relation_and_a_unit_belong_to_one_column():
    values = [1.5, 2.5, 3.5]
    assay = {"logP": values, "Standard Relation": ["=", ">", "="], "IC50 (nM)": values}
    assay |= {"units": ["nM", "uM", "nM"], "pIC50": values}
    for column, kept in (("logP", 3), ("IC50 (nM)", 2), ("pIC50", 3)):
        assert len(load([0] * 3, assay, label_columns=column, regression=True).labels) == kept


def test_a_column_of_mostly_unreadable_values_is_refused():
    with pytest.raises(InputError, match="most of the other values are not numbers"):
        load(["4.69-", "(2.1)", "3"], regression=True)


@pytest.mark.parametrize("option", ["label_columns", "group_column", "split_column"])
def test_a_loaded_data_set_refuses_other_columns_than_it_was_read_with(option):
    columns = {"a": [0, 1, 2] * 2, "b": [0, 0, 1, 1, 2, 2]}
    dataset = load([0, 1] * 3, columns, **{option: "a"})
    assert load_dataset(dataset, options=DataOptions(**{option: "A"})).graphs is dataset.graphs
    with pytest.raises(InputError, match="it was read with"):
        load_dataset(dataset, options=DataOptions(**{option: "b"}))
