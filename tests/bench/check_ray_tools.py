"""Sweeps through `ray job submit`, `uv run` and Ray Client.

`make test-ray` runs this file, with ray[default] and uv, where only loopback can be reached.
"""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from bench.execution.private.start import short_temp_dir
from tests.bench.support import PATIENCE, ROOT, TOYS, assert_same_run, toy_sweep, write_study
from tests.bench.test_private_ray import break_workers

RAY = [sys.executable, "-m", "ray.scripts.scripts"]
HEAD, DASHBOARD, CLIENT = "127.0.0.1:6390", "http://127.0.0.1:8265", "ray://127.0.0.1:10001"
UV_RUN = ["uv", "run", "--active", "--no-sync", "--offline"]
SWEEP = ["cosgnn", "sweep", "study.yaml"]


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def variables(tmp_path_factory):
    """Starts a cluster, and yields the environment from which to use it."""
    assert list(psutil.net_if_stats()) == ["lo"], "Run this with `make test-ray`."
    home = tmp_path_factory.mktemp("home")
    # With this file, Ray's head asks no metadata address which cloud it is on.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with short_temp_dir() as temp:
        variables = os.environ | {
            "HOME": str(home),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": f"{ROOT}:{os.environ['PYTHONPATH']}",
            "VIRTUAL_ENV": sys.prefix,
            "RAY_TMPDIR": temp,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        }
        start = [*RAY, "start", "--head", "--block", "--port=6390", "--num-cpus=1"]
        head = subprocess.Popen(start, env=variables, cwd=home)
        while not all(map(answers, (8265, 10001, 52365))):
            assert head.poll() is None
            time.sleep(1)
        yield variables
        head.terminate()
        head.wait()


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    shutil.copy(TOYS, folder / "own_toys.py")
    (folder / "pyproject.toml").write_text('[project]\nname = "own"\nversion = "1"\n')
    write_study(folder / "study.yaml", methods=["own_toys.py:alpha"], trials=2)
    return folder


@pytest.fixture
def sweep(variables, project, tmp_path):
    """Run a command, compare its run with a serial one, and say if it used the cluster."""

    def jobs():
        return len(list(Path(variables["RAY_TMPDIR"]).glob("ray/session_2*/logs/*-driver-*")))

    def run(*command, **more):
        before = jobs()
        command = [*command, "--out", tmp_path / "run"]
        subprocess.run(command, cwd=project, env=variables | more, timeout=PATIENCE, check=True)
        toy_sweep(tmp_path / "serial", trials=2)
        assert_same_run(tmp_path / "run", tmp_path / "serial")
        return jobs() > before

    return run


@pytest.mark.parametrize(
    "command",
    [SWEEP, [*SWEEP, "--address", "auto"], [*SWEEP, "--address", HEAD], [*UV_RUN, *SWEEP]],
    ids=["plain", "auto", "address", "uv"],
)
def test_a_submitted_job_joins_its_cluster(sweep, command):
    submit = [*RAY, "job", "submit", "--working-dir", ".", "--"]
    assert sweep(*submit, *command, RAY_ADDRESS=DASHBOARD)


def test_workers_keep_the_runtime_environment_of_a_job(sweep, project, tmp_path):
    (tmp_path / "helpers").mkdir()
    (tmp_path / "helpers/__init__.py").touch()
    with (project / "own_toys.py").open("a") as file:
        file.write("import helpers\n")
    log = tmp_path / "toy.log"
    environment = {"py_modules": [str(tmp_path / "helpers")], "env_vars": {"TOY_LOG": str(log)}}
    options = ["--working-dir", ".", "--runtime-env-json", json.dumps(environment)]
    assert sweep(*RAY, "job", "submit", "--address", DASHBOARD, *options, "--", *SWEEP)
    assert log.read_text()


def test_uv_run_starts_a_private_ray(sweep):
    assert not sweep(*UV_RUN, *SWEEP, RAY_ADDRESS=DASHBOARD)


@pytest.mark.parametrize("imports", ["bench.cli", "ray, bench.cli"])
def test_uv_run_joins_without_copying_the_working_folder(sweep, variables, project, imports):
    (project / "large-data").touch()
    (project / "pandas.py").write_text("raise ImportError('a stray file hides a package')")
    python = ["python", "-P", "-c", f"import {imports}; bench.cli.main()"]
    assert sweep(*UV_RUN, *python, *SWEEP[1:], RAY_ADDRESS=HEAD)
    assert not list(Path(variables["RAY_TMPDIR"]).rglob("large-data"))


def test_ray_client_is_refused_but_leaves_a_serial_sweep_alone(variables, project):
    program = (
        f"import bench, ray; ray.init('{CLIENT}'); "
        "assert bench.sweep('study.yaml', out='serial', serial=True, report=False).complete; "
        "print('serial is done'); bench.sweep('study.yaml', out='run')"
    )
    options = {"cwd": project, "env": variables, "timeout": PATIENCE, "text": True}
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, **options)
    assert "serial is done" in ended.stdout, ended.stderr
    assert "InputError: A sweep cannot run through Ray Client" in ended.stderr


def test_a_sweep_whose_workers_cannot_start_ends_with_their_error(spawn, tmp_path, monkeypatch):
    break_workers(tmp_path, monkeypatch)
    driver = spawn("sweep", write_study(tmp_path / "s.yaml"), "--out", "run")
    assert driver.wait(1).stderr.startswith("Error: Ray's workers fail to start.\n  libfoo.so is")
