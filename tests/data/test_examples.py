"""The examples in the docstrings of the public functions and classes."""

import doctest
from importlib import import_module

import pytest

DATA = ("damage", "dataset", "graphs", "loading", "options", "partition", "splits.split")


@pytest.mark.parametrize(
    "module", [*(f"data.{name}" for name in DATA), "structure.cache", "structure.transform"]
)
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(import_module(f"cosgnn.{module}"))
    assert attempted and not failed
