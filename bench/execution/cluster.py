"""Start a private Ray on this machine, or join a cluster."""

import logging
import os
import secrets
import signal
import socket
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil
import ray
from ray._private import ray_constants
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]
from ray.job_config import JobConfig

import bench
import cosgnn
import search_spaces
from bench.execution.fork_server import fork_server
from bench.execution.raylet import lean_raylet
from cosgnn.errors import InputError

_OUR_CODE = [Path(package.__path__[0]) for package in (bench, cosgnn, search_spaces)]
_LONGEST_TEMP_DIR = 27
"""Socket paths may have 107 bytes; Ray adds up to 64 and our own folder 16."""
_WORKERS_ON_DEMAND = {"enable_worker_prestart": False, "prestart_worker_first_driver": False}
"""A fork needs no head start, and `ray.init` would wait for the workers that it started."""


class _Job(JobConfig):
    def _runtime_env_has_working_dir(self) -> bool:
        """Otherwise Ray puts the working directory first on the workers' import path."""
        return True


@contextmanager
def loopback_settings() -> Iterator[None]:
    """Within this, a Ray that starts listens on loopback only and contacts no other host."""
    variables = {
        ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        # With no token, Ray would write one into the user's home.
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32),
    }
    # Even without a dashboard, the API server asks cloud metadata addresses where it is, and no
    # option turns that off. It and the two monitors serve nothing here, and they slow the start.
    with (
        patch.dict(os.environ, variables),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # Where the dashboard's packages are installed, each node would serve metrics and jobs.
        patch("ray._private.utils.get_dashboard_dependency_error", ImportError),
        patch.multiple(Node, start_api_server=_skip, start_monitor=_skip, start_log_monitor=_skip),
    ):
        AuthenticationTokenLoader.instance().reset_cache()
        try:
            yield
        finally:
            AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def short_temp_dir() -> Iterator[str]:
    parent = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    if len(os.fsencode(parent)) > _LONGEST_TEMP_DIR:
        parent = "/tmp"
    with tempfile.TemporaryDirectory("", "cosgnn-", parent, ignore_cleanup_errors=True) as folder:
        yield folder


@contextmanager
def private_ray(
    cpus: int, gpus: int, preload: Sequence[str], *, threads: int = 1, runtime_envs: bool = True
) -> Iterator[None]:
    """A Ray of our own, which leaves no process or file behind.

    Args:
        preload: Modules that are imported once for all workers, while the driver gets ready.
        threads: What the libraries among those modules may use in each worker.
        runtime_envs: Whether actors may have runtime environments, as Tune's have by default.
    """
    roots = list({str(package.parent) for package in _OUR_CODE})
    with loopback_settings(), short_temp_dir() as folder, ExitStack() as stack:
        try:
            with _deaf_to_sigterm():
                if not runtime_envs:
                    # A worker with any variable of Tune's own could not be a fork.
                    no_variables = {"DEFAULT_ENV_VARS": {}, "ENV_VARS_TO_PROPAGATE": ()}
                    stack.enter_context(
                        patch.multiple("ray.tune.execution.class_cache", **no_variables)
                    )
                prefix = stack.enter_context(fork_server(folder, roots, preload, threads))
                stack.enter_context(lean_raylet(prefix, runtime_envs))
                _init(
                    "local",
                    num_cpus=cpus,
                    num_gpus=gpus,
                    resources={"TPU": 0},  # Ray would look a TPU up in the cloud's metadata.
                    include_dashboard=False,
                    job_config=_Job(_py_driver_sys_path=roots),
                    _temp_dir=folder,
                    _system_config=_WORKERS_ON_DEMAND,
                )
            yield
        finally:
            with patch.object(Node, "kill_all_processes", _skip):
                ray.shutdown()
            _kill_processes_using(folder)


@contextmanager
def joined_ray(address: str, user_code: Sequence[Path]) -> Iterator[None]:
    """Join a cluster. Our code travels with the job, so that all nodes run the same release."""
    _check_reachable(address)
    runtime_env = {
        "py_modules": [str(path) for path in (*_OUR_CODE, *user_code)],
        "excludes": ["__pycache__"],
    }
    try:
        try:
            with _native_stderr_muted():
                _init(address, runtime_env=runtime_env, job_config=_Job())
        except ray.exceptions.AuthenticationError:
            raise InputError(
                f"The Ray cluster at {address} did not get a valid token. Put the cluster's token "
                "in RAY_AUTH_TOKEN, or in ~/.ray/auth_token."
            ) from None
        except (ConnectionError, RuntimeError) as error:
            raise InputError(f"Cannot join the Ray cluster at {address}: {error}") from None
        yield
    finally:
        ray.shutdown()


def _init(address: str, **options: Any) -> None:
    """Connect in silence: what goes wrong with a worker is recorded with its fits."""
    with patch("ray._private.worker.listen_error_messages", _skip):
        ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False, **options)


@contextmanager
def _deaf_to_sigterm() -> Iterator[None]:
    """Processes started within never get SIGTERM; on Linux they still die with the driver.

    Slurm, systemd and `timeout` signal all of a job's processes, and a driver whose Ray has gone
    hangs for a minute.
    """
    blocked = signal.pthread_sigmask(
        signal.SIG_BLOCK, [signal.SIGTERM] if sys.platform == "linux" else []
    )
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


@contextmanager
def _native_stderr_muted() -> Iterator[None]:
    """Ray's C++ side logs a refused connection itself, before it raises."""
    with Path(os.devnull).open("w") as nowhere:
        saved = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)
            os.close(saved)


def _check_reachable(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    if address == "auto":
        return
    host, _, port = address.rpartition(":")
    if "://" in address or not (host and port.isdigit() and int(port) < 2**16):
        raise InputError(
            f"--address must be auto or the head node's HOST:PORT, got {address!r}. "
            "Run cosgnn on a node of the cluster."
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except OSError as error:
        raise InputError(
            f"No Ray cluster answers at {address} ({error}). Check the address, or leave "
            "--address out to use this machine."
        ) from None


def _kill_processes_using(folder: str) -> None:
    """End our children that Ray started, and their descendants."""
    children, found = psutil.Process().children(), []
    for child in children:
        with suppress(psutil.Error):
            if any(folder in argument for argument in child.cmdline()):
                found += [child, *child.children(recursive=True)]
    for process in found:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs([process for process in found if process in children], timeout=5)


def _skip(*_: Any, **__: Any) -> None:
    pass
