"""Every example in a docstring holds, and every public name has one."""

import doctest
import inspect
import re
from collections import Counter
from importlib import import_module
from pathlib import Path

import pytest

import bench
import cosgnn
import reports

ROOT = Path(__file__).parents[1]
SOURCES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(
        ".__init__"
    ): file.read_text()
    for package in ("bench", "cosgnn", "reports", "search_spaces")
    for file in sorted((ROOT / package).rglob("*.py"))
}
MODULES = [name for name, text in SOURCES.items() if ">>>" in text]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The run and the model that the examples speak of."""
    folder = tmp_path_factory.mktemp("examples")
    run = folder / "runs/first"
    bench.sweep(methods=["gin", "wl"], datasets=["demo-cycles"], small=True, out=run, report=False)
    bench.export_model(run, out=folder / "models/first")
    return folder


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_hold(name, folder, monkeypatch):
    monkeypatch.chdir(folder)
    failed, attempted = doctest.testmod(import_module(name), extraglobs={"bench": bench})
    assert attempted and not failed


@pytest.mark.parametrize("package", [bench, cosgnn, reports], ids=lambda package: package.__name__)
def test_public_names_are_documented(package):
    for name in package.__all__:
        found = getattr(package, name)
        is_called = inspect.isfunction(found) or name in ("Method", *cosgnn.__all__)
        assert found.__doc__, name
        assert not is_called or all(part in found.__doc__ for part in ("Args:", ">>>")), name


def test_no_two_public_classes_share_a_name():
    names = Counter(
        name for text in SOURCES.values() for name in re.findall(r"(?m)^class ([A-Z]\w*)", text)
    )
    assert len(names) > 100 and not [name for name, count in names.items() if count > 1]
