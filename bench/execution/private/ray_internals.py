"""All that a private Ray needs of Ray's internals, as Ray has no option to stay on loopback.

Only a private start imports this file. On a release that lacks one of these names, importing it or
entering `loopback_settings` or `lean_processes` raises before any process has started.
"""

import os
import re
import runpy
import secrets
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil
import ray
from ray._private import ray_constants, services
from ray._private.node import Node
from ray._private.utils import set_kill_on_parent_death_linux
from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]
from ray.job_config import JobConfig

from bench.execution.private.listeners import NotPrivateError, is_loopback

_FIRST_JOB = "01000000"
_WORKERS_ON_DEMAND = {"enable_worker_prestart": False, "prestart_worker_first_driver": False}
"""A fork needs no head start, and `ray.init` would wait for the workers that it started."""
_FOR_OTHER_CLUSTERS = ("RAY_JOB_CONFIG_JSON_ENV_VAR", "RAY_RUNTIME_ENV_HOOK", "RAY_REDIS_ADDRESS")
# The raylet insists on both of its agents, and waits to be told any port that it is not given.
# Like an agent, this stand-in ends when the raylet closes its standard input.
_IDLE = subprocess.list2cmdline([sys.executable, "-I", "-S", "-c", "open(0).read()"])
_NO_DASHBOARD_AGENT = {
    "--dashboard_agent_command": _IDLE,
    "--dashboard_agent_listen_port": "-1",
    "--metrics-agent-port": "-1",
    "--metrics_export_port": "-1",
}
_NO_RUNTIME_ENV_AGENT = {"--runtime_env_agent_command": _IDLE, "--runtime_env_agent_port": "-1"}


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
        "RAY_AUTH_MODE": "token",
        # With no token, Ray would write one into the user's home.
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32),
    }
    with ExitStack() as stack:
        stack.callback(_read_variables_again)
        stack.enter_context(patch.dict(os.environ, variables))
        for name in _FOR_OTHER_CLUSTERS:
            os.environ.pop(name, None)
        _read_variables_again()
        # Even without a dashboard, the API server asks cloud metadata addresses where it is, and
        # no option turns that off. It and the two monitors serve nothing here, and slow the start.
        for change in (
            patch.multiple(
                Node, start_api_server=_skip, start_monitor=_skip, start_log_monitor=_skip
            ),
            patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
            # Where the dashboard's packages are installed, each node would serve metrics and jobs.
            patch("ray._private.utils.get_dashboard_dependency_error", ImportError),
        ):
            stack.enter_context(change)
        yield


@contextmanager
def lean_processes(
    worker_prefix: Sequence[str], runtime_envs: bool
) -> Iterator[dict[str, subprocess.Popen[bytes]]]:
    """Within this, Ray starts only the processes that we know, and no agent that is not needed.

    Yields the two servers by name, which it fills in as they start.

    Args:
        worker_prefix: Words to put before the command that starts a worker.
        runtime_envs: Whether tasks and actors may have runtime environments.
    """
    start, servers = services.start_ray_process, {}

    def start_lean(command: list[str], process_type: str, **options: Any) -> Any:
        if process_type == "reaper":
            return start(command, process_type, **options)
        if process_type not in ("gcs_server", "raylet"):
            raise NotPrivateError(f"it would start a process that we do not know, {process_type}")
        flags = dict(word.partition("=")[::2] for word in command)
        address = flags.get("--node-ip-address") or flags.get("--node_ip_address")
        if not (address and is_loopback(address)):
            raise NotPrivateError(f"its {process_type} would listen on {address or 'any address'}")
        if process_type == "raylet":
            if not {"--dashboard_agent_command", "--python_worker_command"} <= flags.keys():
                raise NotPrivateError("its raylet takes flags that we do not know")
            command = _lean_raylet(command, worker_prefix, runtime_envs)
        started = start(command, process_type, **options)
        servers[process_type] = started.process
        return started

    with ExitStack() as stack:
        stack.enter_context(patch.object(services, "start_ray_process", start_lean))
        # What goes wrong with a worker is recorded with its fits, and need not be printed.
        stack.enter_context(patch("ray._private.worker.listen_error_messages", _skip))
        # Under `uv run`, Ray would copy the working folder and have uv start each worker.
        stack.enter_context(patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
        # Ray waits seconds for each of its processes, and the caller ends them anyway.
        stack.enter_context(patch.object(Node, "kill_all_processes", _skip))
        if not runtime_envs:
            # A worker with any variable of Tune's own could not be a fork.
            no_variables: dict[str, Any] = {"DEFAULT_ENV_VARS": {}, "ENV_VARS_TO_PROPAGATE": ()}
            stack.enter_context(patch.multiple("ray.tune.execution.class_cache", **no_variables))
        yield servers


def init_options(folder: str, roots: list[str]) -> dict[str, Any]:
    """For `ray.init`: files go into `folder`, and workers import from `roots` first."""
    return {
        "job_config": _Job(_py_driver_sys_path=roots),
        "_temp_dir": folder,
        "_system_config": _WORKERS_ON_DEMAND,
    }


def fork_variables() -> dict[str, str]:
    """What a worker reads when Ray is imported, before 2.61, and so before it is forked.

    A private Ray has one job. A worker ends with the process named as its raylet, which has not
    started yet, so it gets the driver.
    """
    return {"RAY_JOB_ID": _FIRST_JOB, "RAY_RAYLET_PID": str(os.getpid())}


def run_worker(command: list[str]) -> None:
    """Do in this fork what the raylet's command for a worker would do in a fresh interpreter."""
    from ray._private.workers import default_worker, setup_worker

    if os.environ.get("RAY_JOB_ID") != _FIRST_JOB:
        raise RuntimeError("The worker is for another job.")
    set_kill_on_parent_death_linux()
    script = str(default_worker.__file__)
    _, sys.argv = setup_worker.parser.parse_known_args(command[command.index(script) :])
    runpy.run_path(script, run_name="__main__")


class Logs:
    """What the log files of the Ray in `folder` say about its processes."""

    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)

    def errors(self, server: str) -> str:
        return self._read(f"{server}.err")

    def start_errors(self) -> str:
        """What workers printed as they started: into the raylet's file, and then into their own."""
        newest = sorted(self._files("worker-*.err"), key=os.path.getmtime)[-1:]
        return self.errors("raylet") + "".join(self._read(file.name) for file in newest)

    def connected_workers(self) -> int:
        return self._read("python-core-worker-*.log").count("Initializing worker at address")

    def first_workers_ended(self) -> bool:
        started = re.findall(r"Started worker process with pid (\d+)", self._read("raylet.out"))
        for pid in started:
            with suppress(psutil.NoSuchProcess):
                if psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE:
                    return False
        return bool(started)

    def overdue_workers(self) -> list[bool]:
        """For each worker that the raylet gave up waiting for, whether it had ended."""
        states = re.findall(r"within the timeout. The process is (\w+)", self.errors("raylet"))
        return [state == "dead" for state in states]

    def _read(self, name: str) -> str:
        return "".join(file.read_text(errors="replace") for file in self._files(name))

    def _files(self, name: str) -> Iterator[Path]:
        return self._folder.glob(f"session_2*/logs/{name}")


def _lean_raylet(command: list[str], worker_prefix: Sequence[str], runtime_envs: bool) -> list[str]:
    flags = _NO_DASHBOARD_AGENT | ({} if runtime_envs else _NO_RUNTIME_ENV_AGENT)
    worker = "--python_worker_command="
    prefix = "".join(f"{subprocess.list2cmdline([word])} " for word in worker_prefix)
    command = [word.replace(worker, worker + prefix) for word in command]
    # Of two flags with one name, the later counts.
    return command + [f"{name}={value}" for name, value in flags.items()]


def _read_variables_again() -> None:
    """Ray's C++ side reads the token, and whether to use one, only once."""
    if not ray.is_initialized():
        Config.initialize("")
        AuthenticationTokenLoader.instance().reset_cache()


def _skip(*_: Any, **__: Any) -> None:
    pass
