from typing import NamedTuple

import pytest

from bench.cli import main
from tests.bench.support import Driver


class Outcome(NamedTuple):
    code: int
    stdout: str
    stderr: str


@pytest.fixture
def cli(capsys):
    """Run `cosgnn` in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return Outcome(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def spawn(tmp_path):
    """Start `cosgnn` in a process of its own, in tmp_path; it does not outlive the test."""
    drivers = []

    def start(*arguments, **options):
        drivers.append(Driver(arguments, tmp_path, **options))
        return drivers[-1]

    yield start
    for driver in drivers:
        driver.kill()


@pytest.fixture
def log(tmp_path, monkeypatch):
    """The file in which toy methods note each fit that they start."""
    monkeypatch.setenv("TOY_LOG", str(tmp_path / "toy.log"))
    return tmp_path / "toy.log"
