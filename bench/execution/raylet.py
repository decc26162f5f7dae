"""Changes what a private Ray's node process starts, for which Ray has no options."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from ray._private import ray_constants, services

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


@contextmanager
def lean_raylet(worker_prefix: Sequence[str], runtime_envs: bool) -> Iterator[None]:
    """A raylet started within runs no agent that is not needed.

    Args:
        worker_prefix: Words to put before the command that starts a worker.
        runtime_envs: Whether tasks and actors may have runtime environments.
    """
    start = services.start_ray_process

    def start_lean(command: list[str], process_type: str, **options: Any) -> Any:
        if process_type == ray_constants.PROCESS_TYPE_RAYLET:
            flags = _NO_DASHBOARD_AGENT | ({} if runtime_envs else _NO_RUNTIME_ENV_AGENT)
            worker = "--python_worker_command="
            prefix = "".join(f"{subprocess.list2cmdline([word])} " for word in worker_prefix)
            command = [word.replace(worker, worker + prefix) for word in command]
            # Of two flags with one name, the later counts.
            command += [f"{name}={value}" for name, value in flags.items()]
        return start(command, process_type, **options)

    with patch.object(services, "start_ray_process", start_lean):
        yield
