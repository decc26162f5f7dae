"""`cosgnn best`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def best(
    run: Annotated[Path, Argument(metavar="RUN", help="The --out folder of a sweep.")],
    out: Annotated[Path, Option(metavar="STUDY.yaml", help="The study file to write.")],
    variant: Annotated[str | None, Option(metavar="V", help="Needed if there are several.")] = None,
) -> None:
    """Write a study with one recommended configuration for each method and data set."""
    from bench.display import print_table, say
    from bench.study.recommending import best_study

    study = best_study(run, out=out, variant=variant)
    print_table(
        ["Data set", "Method", "Configuration"],
        (
            [Path(dataset).name, method, ", ".join(f"{k}={v}" for k, v in config.items())]
            for dataset, entry in study["per_dataset"].items()
            for method, config in entry["space"]["methods"].items()
        ),
    )
    if in_memory := study["per_dataset"].keys() - study.get("datasets", ()):
        say(f"To run it, pass {', '.join(sorted(in_memory))} to `bench.sweep` again, by that name.")
    say(f"Study: {out}")
