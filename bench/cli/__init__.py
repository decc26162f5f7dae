"""The `cosgnn` command. Each subcommand imports what it needs when it runs."""

import io
import os
import sys
import warnings
from typing import Annotated

import typer

from bench.cli.best import best
from bench.cli.data import features, inspect, list_choices
from bench.cli.doctor import doctor
from bench.cli.endings import Commands
from bench.cli.help import GroupedHelp
from bench.cli.models import export, predict
from bench.cli.runs import optuna, report, status
from bench.cli.sweep import sweep
from bench.cli.timing import timing
from bench.errors import SweepError
from bench.execution.garbage import spare_imports
from cosgnn.errors import InputError

app = typer.Typer(
    cls=Commands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"cosgnn {version('cosgnn')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Search and rank graph-level learning methods, with no test label steering any choice.

    Try: cosgnn sweep demo --out runs/demo
    """


_ON_RUNS = (sweep, report, best, timing, export, predict, status, optuna)
for _command in (*_ON_RUNS, features, inspect, doctor):
    app.command(cls=GroupedHelp)(_command)
app.command("list", cls=GroupedHelp)(list_choices)


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 if done, 2 if the input is at fault, 1 if work failed, 130 if interrupted."""
    spare_imports()
    # A class or a path may have letters that the terminal's encoding lacks.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    # By default OpenBLAS keeps a thread on each core spinning for 2**28 cycles once it is loaded.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    try:
        app(arguments, prog_name="cosgnn")
    except (InputError, SweepError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, ValueError) else 1)
