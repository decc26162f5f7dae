import subprocess
import sys

import pytest

from tests.bench.support import ROOT

SCRIPT = """
import gc, weakref
from bench.execution.garbage import spare_imports

class Cycle:
    def __init__(self):
        self.me = self

spare_imports()
early = weakref.ref(Cycle())
import numpy
kept = [[] for _ in range(100_000)]
late = weakref.ref(Cycle())
kept = [[] for _ in range(100_000)]
print(early() is None, late() is None)
gc.collect()
print(early() is None)
"""


def test_cycles_from_before_an_import_wait_for_a_full_collection_and_later_ones_do_not():
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=ROOT, text=True)
    assert printed.split() == ["False", "True", "True"]


def test_the_exit_is_silent_with_triton_loaded():
    pytest.importorskip("triton")
    script = "from bench.execution.garbage import spare_imports; spare_imports(); import triton"
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True).stderr == b""
    )
