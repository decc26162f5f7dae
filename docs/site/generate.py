"""Write the pages of docs/generated from the code."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from typer import Context
from typer.main import get_command

from bench.cli import app
from bench.methods import METHODS
from bench.tasks import TASKS
from search_spaces.space import load_spaces
from search_spaces.study import Study, shipped_studies

FOLDER = Path(__file__).parents[1] / "generated"
NOTICE = "<!-- `make docs` writes this page from the code. Edit the code, not the page. -->"
COMMANDS = get_command(app).commands

KEYS_WITHOUT_FLAGS = {
    "per_dataset": "[Other values for single data sets](../sweeps.md#settings-of-one-data-set).",
    "variants": "[Named settings to compare](../sweeps.md#variants), each in a row of its own.",
    "portfolio": "The [configurations that a search tries first](../sweeps.md#how-a-search-works).",
    "small": "Further keys that apply under `--small`.",
    "description": "Free text.",
    "chosen_on": "The data that [`cosgnn best`](../sweeps.md#recommended-settings) chose on.",
}


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Cells are Markdown, but for the bars and angle brackets that help texts hold."""

    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(re.sub(r"[|<]", r"\\\g<0>", cell) for cell in cells) + " |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def command_line() -> Iterator[str]:
    yield "# Command line"
    yield (
        "This page has what `cosgnn COMMAND --help` prints. All commands share the "
        "[exit codes](../sweeps.md#exit-codes)."
    )
    for name, command in COMMANDS.items():
        context = Context(command)
        yield f"## cosgnn {name}"
        yield command.get_short_help_str()
        yield f"```text\ncosgnn {name} {' '.join(command.collect_usage_pieces(context))}\n```"
        for title, rows in command.sections(context).items():
            yield table([title, "Meaning"], ([f"`{usage}`", text] for usage, text in rows))


def study_keys() -> Iterator[str]:
    yield "# Study keys"
    yield (
        "A [study](../sweeps.md#the-study) says what to compare, and how. Each of its keys can "
        "stand in a YAML file or be a keyword of `bench.sweep`, and most are also flags of "
        "`cosgnn sweep`: `split_seed` is `--split-seed`. A key that takes several values takes a "
        "list, and one that is on or off takes `true` or `false`."
    )
    groups: dict[str, dict[str, str]] = {}
    for flag in COMMANDS["sweep"].params:
        if flag.name in Study.model_fields:
            groups.setdefault(flag.rich_help_panel, {})[flag.name] = flag.help
    for title, keys in (groups | {"Keys without a flag": KEYS_WITHOUT_FLAGS}).items():
        yield f"## {title}"
        yield table(["Key", "Meaning"], ([f"`{key}`", text] for key, text in keys.items()))


def methods() -> Iterator[str]:
    spaces, nouns = load_spaces("default"), {task.targets: task.noun for task in TASKS}
    yield "# Shipped methods and studies"
    yield "## Methods"
    yield (
        f"These are the {len(METHODS)} names that `--methods` takes. The last column has the "
        "values that the default [space](../sweeps.md#spaces) searches. "
        "[Methods](../methods.md) has the citations, and where each departs from its paper."
    )
    yield table(
        ["Name", "What it is", "Predicts", "Searched by default"],
        (
            [
                f"`{name}`",
                method.summary,
                ", ".join(nouns[kind] for kind in method.target_kinds),
                "; ".join(
                    f"`{key}` {', '.join(map(str, axis.extremes))}"
                    for key, axis in method.space(spaces).axes.items()
                    if axis.size > 1 and not method.rule
                ),
            ]
            for name, method in METHODS.items()
        ),
    )
    yield "## Studies"
    yield "`cosgnn sweep NAME --out RUN` runs one of these."
    yield table(["Name", "What it compares"], ([f"`{n}`", t] for n, t in shipped_studies().items()))


def pages() -> dict[Path, str]:
    makers = {"command-line": command_line, "study-keys": study_keys, "shipped": methods}
    return {
        FOLDER / f"{name}.md": "\n\n".join([NOTICE, *make()]) + "\n"
        for name, make in makers.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
