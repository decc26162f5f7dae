import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.study.plan import make_plan
from cosgnn.errors import InputError
from search_spaces.space import Choice, Range, load_spaces, parse_space
from search_spaces.study import load_study


def load(tmp_path, text):
    (tmp_path / "space.yaml").write_text(text)
    return load_spaces(tmp_path / "space.yaml")


def test_the_papers_grid_and_fixed_settings():
    paper = load_spaces("paper")
    for method in ("gin", "cos-gin"):
        axes = paper.of(method).axes
        assert {name: set(axis.values) for name, axis in axes.items() if axis.size > 1} == {
            "lr": {0.01, 0.001, 0.0005, 0.0001},
            "batch_size": {32, 64, 128, 256},
            "hidden_channels": {16, 64, 128, 256},
            "readout": {"mean", "max"},
        }
    fixed = {"lr": 0.001, "batch_size": 512, "hidden_channels": 256, "readout": "max"}
    for method in ("cos-gcn", "gcn", "sage", "gat"):
        assert paper.of(method).size == 1
        assert fixed.items() <= paper.of(method).first.items()


def test_numbers_as_people_type_them(tmp_path):
    axes = load(tmp_path, "lr: [1e-3, 5E-4, 1.e-2, .1, 0.001]\nwidth: [016, 032]").of("gin").axes
    assert axes["lr"] == Choice((0.001, 0.0005, 0.01, 0.1))
    assert axes["width"] == Choice((16, 32))


def test_quotes_change_no_number_or_truth_value(tmp_path):
    plain = "a: 0.25\nb: [64, 1e-3, 64]\nc: true\nd: [auto, 1]\n"
    plain += "e: {low: 1e-4, high: 1, log: true, first: 0.1}\nf: {low: 1, high: 5}"
    quoted = re.sub(r"(\d[-.\de]*|true)", r'"\1"', plain)
    assert repr(load(tmp_path, quoted).of("gin").unquoted().axes) == repr(
        load(tmp_path, plain).of("gin").axes
    )
    words = load(tmp_path, 'a: ["off", sum, "null", ".inf", "64-32"]').of("gin")
    assert words.unquoted().axes == words.axes


@pytest.mark.parametrize(
    "keys",
    [
        {"space": {"dropout": "0.25", "train_eps": "true"}},
        {"variants": {"one": {"dropout": "2.5e-1", "train_eps": "True"}}},
        {"vary": {"dropout": ["0.25", 0.25], "train_eps": "yes"}},
        {"vary": ["dropout='0.25'", 'train_eps="true"']},
    ],
)
def test_a_study_reads_quoted_values(keys):
    (space,) = make_plan(load_study(methods="gin", datasets="demo-cycles", **keys)).rows.values()
    assert (space.first["dropout"], space.first["train_eps"]) == (0.25, True)


def test_a_range_is_whole_only_if_both_ends_are(tmp_path):
    axes = load(tmp_path, "a: {low: 1, high: 5}\nb: {low: 0, high: 0.5}").of("gin").axes
    assert axes == {"a": Range(1, 5, False, 3), "b": Range(0.0, 0.5, False, 0.25)}
    assert (axes["a"].size, axes["b"].size) == (5, float("inf"))


def test_an_own_space_stands_alone_unless_it_names_a_base(tmp_path):
    assert load(tmp_path, "lr: [1, 2]").of("gcn").size == 2
    spaces = load(tmp_path, "base: paper\nlr: 0.5\nmethods:\n  CoS-GIN: {lr: 0.7}\n  gcn:")
    assert [spaces.of(name).first["lr"] for name in ("gin", "cos-gin", "gcn")] == [0.5, 0.7, 0.5]
    assert spaces.of("gin").size == 32


def test_merged_keys_may_be_overridden(tmp_path):
    text = "methods:\n  gin: &a {x: 1, y: 2}\n  gcn: &b {<<: *a, y: 3}\n  gat: {<<: [*b, *a], z: 4}"
    assert load(tmp_path, text).of("gat").first == {"x": 1, "y": 3, "z": 4}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lr: 1\nlr: 2", "line 2: lr is given twice"),
        ("lr: []", "line 1: lr needs a value"),
        ("lr:", "needs a value"),
        ("lr: [[1, 2]]", "needs a value"),
        ("lr: 0.1, 0.2", "in brackets"),
        ("lr: 0,01", "with a point"),
        ("lr: .nan", "finite"),
        ("lr: {low: 1}", "low and high"),
        ("lr: {low: 1, hihg: 2}", "Did you mean 'high'"),
        ("lr: {low: 2, high: 1}", "low below high"),
        ("lr: {low: 0, high: 1, log: true}", "low above 0"),
        ("lr: {low: 0, high: 1, first: 2}", "first between"),
        ("base: papre", "Did you mean 'paper'"),
        ("methods: [gin]", "key: value"),
    ],
)
def test_a_faulty_space_names_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


numbers = st.integers(1, 99) | st.floats(1e-6, 1e3)
ranges = st.builds(
    lambda low, width, log: {"low": low, "high": low + width, "log": log},
    *(numbers, numbers, st.booleans()),
)
choices = st.lists(numbers | st.booleans() | st.sampled_from(["mean", "1e-3"]), min_size=1)


@given(st.dictionaries(st.sampled_from(["a", "b", "base", "methods"]), ranges | choices))
def test_a_space_survives_being_stored(axes):
    space = parse_space(axes)
    assert parse_space(json.loads(json.dumps(space.describe()))).axes == space.axes
    assert all(axis.first in axis for axis in space.axes.values())
