"""One process that imports what Ray's workers need, and of which each worker is then a fork.

The imports take far longer than the rest of a worker's start, and their memory is shared too.
"""

import json
import os
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

from bench.execution.garbage import spare_imports

_BOOTSTRAP = (
    "import json, sys; sys.path[:0], *arguments = json.loads(sys.argv[1]); "
    f"from {__name__} import serve; serve(*arguments)"
)


@contextmanager
def fork_server(
    folder: str, roots: Sequence[str], preload: Sequence[str], variables: Mapping[str, str]
) -> Iterator[list[str]]:
    """Start the server, and yield the words to put before Ray's command for a worker.

    Args:
        folder: For the socket. Only this user may have access to it.
        roots: Folders to put first on the import path.
        preload: Modules to import. They must not touch a GPU, whose context no fork can use.
        variables: The environment in which they are imported.
    """
    if sys.platform != "linux":  # Elsewhere system libraries do not survive a fork.
        yield []
        return
    address = str(Path(folder, "fork"))
    with socket.socket(socket.AF_UNIX) as listener:
        # Listening here lets clients queue up while the server is still importing.
        listener.bind(address)
        listener.listen(socket.SOMAXCONN)
        arguments = json.dumps([roots, listener.fileno(), preload])
        server = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOTSTRAP, arguments],
            env=variables,
            pass_fds=[listener.fileno()],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,  # Ctrl-C is for the driver to handle.
        )
    with server:
        try:
            client = Path(__file__).with_name("fork_client.py")
            yield [sys.executable, "-I", "-S", str(client), address]
        finally:
            server.kill()


def serve(descriptor: int, preload: Sequence[str]) -> None:
    """Fork a worker for each client, until the driver ends. Workers end with the server."""
    spare_imports()
    import ray

    from bench.execution.private.ray_internals import run_worker

    for module in preload:
        with suppress(ImportError):  # The worker that needs it will say so.
            import_module(module)
    client = _fork_for_client(descriptor)
    os.setpgid(0, 0)  # Ray ends a worker's whole group with it.
    with client.makefile("rb") as request:
        command, environment = json.loads(request.readline())
    client.sendall(b"started")
    os.environ.clear()
    os.environ.update(environment)
    try:
        run_worker(command)
    except Exception:
        if not ray.is_initialized():
            client.sendall(b" in vain")  # A fresh interpreter may succeed, or else prints why not.
        raise


def _fork_for_client(descriptor: int) -> socket.socket:
    """Returns only in a fork."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Leaves no zombies.
    with socket.socket(fileno=descriptor) as listener:
        # Standard input is a pipe from the driver, which closes however the driver ends.
        while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
            client, _ = listener.accept()
            if not os.fork():
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
                return client
            client.close()
    os._exit(0)
