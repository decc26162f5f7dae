"""Maps a function over pieces of work, in processes that end with the one that started them.

The pools of multiprocessing and loky do not serve here. They warn about leaked semaphores when the
parent is killed, print tracebacks on an early Ctrl-C, and lose all work in progress when one
process dies.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

ATTEMPTS = 3
"""How often a piece is tried, since its process may be killed through no fault of the piece."""


def map_in_processes(
    function: Callable[[Any], Any], pieces: Sequence[Any], processes: int
) -> Generator[Any, None, None]:
    """Yield the result for each piece, in order. Closing the generator ends the processes.

    Args:
        function: Must be importable, as the user's script is not run again.
        processes: With fewer than two, the work is done in this one.
    """
    if processes < 2:
        yield from map(function, pieces)
        return
    workers, idle = [_Worker() for _ in range(processes)], SimpleQueue[_Worker]()
    for worker in workers:
        idle.put(worker)

    def call(piece: Any) -> Any:
        worker = idle.get()
        try:
            return worker.call(function, piece)
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(processes)
    try:
        yield from threads.map(call, pieces)
    finally:
        for worker in workers:
            worker.close()
        threads.shutdown(cancel_futures=True)
        for worker in workers:
            worker.release()


class _Worker:
    """A child process that is replaced if it dies.

    Any thread may call `close`. The other methods are for one thread at a time.
    """

    def __init__(self) -> None:
        self.closed = False
        self._process: subprocess.Popen[bytes] | None = None

    def call(self, function: Callable[[Any], Any], piece: Any) -> Any:
        request = pickle.dumps((function, piece))
        for _ in range(ATTEMPTS):
            process = self._process = self._process or _start()
            assert process.stdin and process.stdout
            if self.closed:
                return None
            try:
                pickle.dump(request, process.stdin)
                process.stdin.flush()
                result, error = pickle.load(process.stdout)
            except (OSError, EOFError, pickle.UnpicklingError):
                self.release()
                if self.closed:
                    return None
                continue
            if error:
                raise error
            return result
        raise ChildProcessError(
            f"A process that reads the data died {ATTEMPTS} times on the same rows (exit code "
            f"{process.returncode}). Check that there is enough memory, or read the file in parts "
            "to find a row that crashes the parser."
        )

    def close(self) -> None:
        self.closed = True
        if process := self._process:
            process.kill()

    def release(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()
            process.wait()


def _start() -> subprocess.Popen[bytes]:
    paths = os.pathsep.join(map(os.path.abspath, sys.path))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": paths, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    )


def _serve() -> None:
    requests = SimpleQueue[bytes]()

    def listen() -> None:
        # The input ends when the parent does, however it was killed.
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not mix with the replies.
    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            function, piece = pickle.loads(requests.get())
            reply = pickle.dumps((function(piece), None))
        except Exception as error:
            reply = pickle.dumps((None, error))
        replies.write(reply)
        replies.flush()


if __name__ == "__main__":
    _serve()
