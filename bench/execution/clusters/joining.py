"""Join a cluster, through Ray's public interface alone."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import psutil

from cosgnn.errors import InputError

NO_RAY_CLIENT = (
    "A sweep cannot run through Ray Client (ray://), since its driver must be on a node of the "
    "cluster. Run it on one, with --address HOST:PORT, or send it there with `ray job submit`."
)
_TOKEN_ADVICE = (
    "Set RAY_AUTH_MODE=token, and put the cluster's token in RAY_AUTH_TOKEN or ~/.ray/auth_token. "
    "If the cluster has none, set RAY_AUTH_MODE=disabled."
)
_UV_SWITCH = "RAY_ENABLE_UV_RUN_RUNTIME_ENV"


def address_from_environment() -> str | None:
    """RAY_ADDRESS, which a submitted job has. A dashboard's URL there is for `ray job` alone."""
    address = os.environ.get("RAY_ADDRESS", "")
    unused = address in ("", "local") or address.startswith(("http://", "https://"))
    return None if unused else address


@contextmanager
def joined_ray(address: str) -> Iterator[None]:
    if address == "auto":
        address = address_from_environment() or address
    _check_reachable(address)
    with ExitStack() as stack:
        with _nodes_own_python():
            import ray

            stack.callback(ray.shutdown)
            try:
                with _native_stderr_muted(), patch.dict(os.environ, RAY_ADDRESS=address):
                    ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False)
            except ray.exceptions.AuthenticationError:
                raise InputError(
                    f"The Ray cluster at {address} did not get a valid token. {_TOKEN_ADVICE}"
                ) from None
            except (ConnectionError, RuntimeError) as error:
                # Older releases report a wrong token as a failed connection.
                answered = isinstance(error, ConnectionError) and address != "auto"
                advice = f". The token may be wrong. {_TOKEN_ADVICE}" if answered else ""
                raise InputError(
                    f"Cannot join the Ray cluster at {address}: {error}{advice}"
                ) from None
        yield


@contextmanager
def _nodes_own_python() -> Iterator[None]:
    """Under `uv run`, Ray would copy the working folder to each node and install torch there.

    That is left to happen if the user asks for it, or has submitted a job with such a command.
    """
    if _UV_SWITCH in os.environ or "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ:
        yield
        return
    # Ray reads the switch on import, which may be past. It then looks for uv among our parents.
    with (
        patch.dict(os.environ, {_UV_SWITCH: "0"}),
        patch.object(psutil.Process, "parents", lambda _: []),
    ):
        yield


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
    if address.startswith("ray://"):
        raise InputError(NO_RAY_CLIENT)
    host, _, port = address.rpartition(":")
    if "://" in address or not (host and port.isdigit() and int(port) < 2**16):
        raise InputError(
            "--address (or RAY_ADDRESS) must be auto, local or the head node's HOST:PORT, got "
            f"{address!r}. Run cosgnn on a node of the cluster."
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except OSError as error:
        raise InputError(
            f"No Ray cluster answers at {address} ({error}). Check --address or RAY_ADDRESS, "
            "or pass --address local to use this machine."
        ) from None
