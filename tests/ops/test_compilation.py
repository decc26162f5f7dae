import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import cosgnn.ops


def test_every_cuda_kernel_compiles_for_a_gpu():
    """The interpreter accepts code that the compiler does not."""
    pytest.importorskip("triton")
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    script = Path(__file__).with_name("compile_for_gpu.py")
    done = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    sources = (Path(cosgnn.ops.__file__).parent / "cuda").glob("*.py")
    launched = {name for file in sources for name in re.findall(r" (_\w+)\[", file.read_text())}
    assert set(done.stdout.split()) == launched
