import signal
from importlib import metadata

import numpy as np
import pytest
import torch

from bench.cli import main
from bench.environment import describe


def interrupted_import():
    try:
        signal.raise_signal(signal.SIGTERM)
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None


def end_of_file():
    raise EOFError("Ran out of input")


@pytest.mark.parametrize(
    ("fault", "code", "message"),
    [
        (lambda: signal.raise_signal(signal.SIGTERM), 130, "Interrupted."),
        (interrupted_import, 130, "Interrupted."),
        (lambda: np.empty(2**60, np.uint8), 1, "Error: Out of memory (Unable to allocate 1.00 EiB"),
        (lambda: torch.empty(2**58), 1, "Error: Out of memory"),
        (end_of_file, 1, "Error: A file or a connection ended early"),
    ],
)
def test_a_command_ends_with_one_line(monkeypatch, capsys, tmp_path, fault, code, message):
    monkeypatch.setattr("cosgnn.data.loading.load_dataset", lambda *_: fault())
    handler = signal.getsignal(signal.SIGTERM)
    with pytest.raises(SystemExit) as ending:
        main(["features", "demo-cycles", "--out", str(tmp_path / "x.npz")])
    (line,) = capsys.readouterr().err.splitlines()
    assert (ending.value.code, line[: len(message)]) == (code, message)
    assert signal.getsignal(signal.SIGTERM) == handler


def test_the_packages_behind_a_score_are_recorded():
    versions = describe(gpus=False)["versions"]
    for package in ("scikit-learn", "scipy", "rdkit", "numba", "torch-geometric"):
        assert versions[package] == metadata.version(package)
