import doctest
from importlib import import_module

import pytest

MODULES = [
    *(f"cosgnn.ops.{name}" for name in ("aggregate", "attention", "dense", "norm", "pool")),
    *(f"cosgnn.nn.{name}" for name in ("backbone", "batch", "blocks", "cos_conv", "network")),
    *("cosgnn.nn.models.cos_gcn", "cosgnn.nn.models.cos_gin", "cosgnn.augment.combine"),
    *("cosgnn.options", "reports.building", "reports.csv_text"),
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_in_docstrings_hold(name):
    failed, attempted = doctest.testmod(import_module(name), verbose=False)
    assert attempted and not failed
