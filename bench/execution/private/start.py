"""A Ray of our own, which stays on loopback and leaves no process or file behind."""

import logging
import os
import signal
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import ray

import bench
from bench.errors import SweepError
from bench.execution.private.fork_server import fork_server
from bench.execution.private.listeners import NotPrivateError, outward_listeners
from bench.execution.private.watchdog import last_lines, watchdog

_LONGEST_TEMP_DIR = 27
"""Socket paths may have 107 bytes; Ray adds up to 64 and our own folder 16."""
_WAYS_OUT = "Pass --serial to run without Ray, or --address to join a Ray that you have started."


@contextmanager
def private_ray(
    cpus: int, gpus: int, preload: Sequence[str], *, threads: int = 1, runtime_envs: bool = True
) -> Iterator[None]:
    """Start Ray, or raise SweepError. If its workers cannot start, that interrupts the block.

    Args:
        preload: Modules that are imported once for all workers, while the driver gets ready.
        threads: What the libraries among those modules may use in each worker.
        runtime_envs: Whether actors may have runtime environments, as Tune's have by default.
    """
    roots = [str(Path(bench.__file__).parents[1])]
    with short_temp_dir() as folder, ExitStack() as stack:
        with _deaf_to_sigterm():
            try:
                from bench.execution.private import ray_internals

                stack.enter_context(ray_internals.loopback_settings())
                # BLAS and OpenMP are loaded before Ray could set a worker's number of threads.
                variables = {"OMP_NUM_THREADS": str(threads), **os.environ}
                variables |= ray_internals.fork_variables()
                prefix = stack.enter_context(fork_server(folder, roots, preload, variables))
                servers = stack.enter_context(ray_internals.lean_processes(prefix, runtime_envs))
                options = ray_internals.init_options(folder, roots)
            except (ImportError, AttributeError, TypeError) as error:
                raise _refusal(f"its internals are not those that we know ({error})") from error
            stack.callback(_kill_processes_using, folder)
            stack.callback(ray.shutdown)
            logs, driver = ray_internals.Logs(folder), psutil.Process()
            callers_own = outward_listeners([driver])
            try:
                ray.init(
                    "local",
                    num_cpus=cpus,
                    num_gpus=gpus,
                    resources={"TPU": 0},  # Ray would look a TPU up in the cloud's metadata.
                    include_dashboard=False,
                    logging_level=logging.CRITICAL,
                    log_to_driver=False,
                    **options,
                )
            except NotPrivateError as error:
                raise _refusal(str(error)) from None
            except Exception as error:
                cause = last_lines(f"{error}\n" + "".join(map(logs.errors, servers)))
                raise SweepError(f"Ray does not start:\n{cause}\n{_WAYS_OUT}") from error
        if len(servers) < 2:
            raise _refusal("it starts its processes in a way that we do not know")
        if outward := outward_listeners([driver, *_processes_using(folder)]) - callers_own:
            raise _refusal(f"it listened on {min(outward)}, and was ended")
        with watchdog(servers, logs):
            yield


@contextmanager
def short_temp_dir() -> Iterator[str]:
    parent = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    # On Windows, Ray's sockets are not files.
    if len(os.fsencode(parent)) > _LONGEST_TEMP_DIR and sys.platform != "win32":
        short = ("/tmp", "/var/tmp", "/dev/shm")
        parent = next((folder for folder in short if os.access(folder, os.W_OK)), parent)
    with tempfile.TemporaryDirectory("", "cosgnn-", parent, ignore_cleanup_errors=True) as folder:
        yield folder


def _refusal(reason: str) -> SweepError:
    return SweepError(f"Cannot keep Ray {ray.__version__} on loopback: {reason}. {_WAYS_OUT}")


@contextmanager
def _deaf_to_sigterm() -> Iterator[None]:
    """On Linux, processes started within never get SIGTERM, though they still die with the driver.

    Slurm, systemd and `timeout` signal all of a job's processes, and a driver whose Ray has gone
    hangs for a minute.
    """
    with ExitStack() as stack:
        if sys.platform == "linux":
            blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, blocked)
        yield


def _processes_using(folder: str) -> list[psutil.Process]:
    """Our children that Ray started, and their descendants."""
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(folder in argument for argument in child.cmdline()):
                found += [child, *child.children(recursive=True)]
    return found


def _kill_processes_using(folder: str) -> None:
    children, found = psutil.Process().children(), _processes_using(folder)
    for process in found:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs([process for process in found if process in children], timeout=5)
