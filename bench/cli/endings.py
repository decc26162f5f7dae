"""How any command ends when it is interrupted or runs out of memory: with one line."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import typer
from typer.core import TyperGroup

from bench.errors import SweepError
from cosgnn.errors import summary


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        with _interruptible():
            try:
                return super().invoke(ctx)
            except EOFError as error:
                # Typer would take it for the end of a prompt, and print only "Aborted!".
                raise SweepError(
                    f"A file or a connection ended early ({summary(error)})."
                ) from None
            except (MemoryError, RuntimeError) as error:
                if not _is_out_of_memory(error):
                    raise
                detail = f" ({summary(error).partition(': ')[2]})" if str(error) else ""
                raise SweepError(
                    f"Out of memory{detail}. Give the job more, or use a part of the data."
                ) from None


def _is_out_of_memory(error: Exception) -> bool:
    if isinstance(error, MemoryError) or "torch" not in sys.modules:
        return isinstance(error, MemoryError)
    from cosgnn.training.device.memory import is_out_of_memory

    return is_out_of_memory(error)


@contextmanager
def _interruptible() -> Iterator[None]:
    """SIGTERM acts as Ctrl-C does."""
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if (before := signal.getsignal(number)) not in (signal.SIG_IGN, None):
                    undo.callback(signal.signal, number, before)
                    signal.signal(number, interrupt)
        try:
            yield
        except typer.Exit:
            raise
        except (KeyboardInterrupt, Exception) as error:
            # An extension that is interrupted while it is imported raises an error of its own.
            if not (interrupted or isinstance(error, KeyboardInterrupt)):
                raise
            typer.echo("Interrupted.", err=True)
            raise typer.Exit(130) from None
