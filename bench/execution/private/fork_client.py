"""The script that a private Ray runs to start a worker: it has the fork server do so instead.

Its arguments are the server's socket and Ray's own command. It runs without site-packages.
"""

import json
import os
import socket
import sys


def _run_forked(address: str, command: list[str]) -> bool:
    """Return once the worker has ended, or False if the server could not start one."""
    with socket.socket(socket.AF_UNIX) as server:
        try:
            server.connect(address)
            server.sendall(json.dumps([command, dict(os.environ)]).encode() + b"\n")
            with server.makefile("rb") as reply:
                return reply.read() == b"started"
        except OSError:
            return False


if __name__ == "__main__":
    address, *command = sys.argv[1:]
    # A runtime environment may change what is imported, so its worker needs a fresh interpreter.
    fresh = any(word.startswith("--serialized-runtime-env-context") for word in command)
    if fresh or not _run_forked(address, command):
        os.execv(command[0], command)
