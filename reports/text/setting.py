"""Describes the task and data of a run, where they change what a score means."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from cosgnn.text import counted, listed
from reports.analysis.leaderboard import Leaderboard
from reports.sources.shortfalls import reached_sentences
from reports.sources.source import Source

About = dict[str, Any]


def datasets_by(source: Source, fact: Callable[[About], Any]) -> dict[Any, str]:
    """Group a run's data sets by a recorded fact, and list each group's names in words."""
    groups: dict[Any, list[str]] = {}
    for name in source.record.get("datasets", {}):
        if value := fact(source.about(name)):
            groups.setdefault(value, []).append(name)
    return {value: listed(names, len(names)) for value, names in groups.items()}


def of_each_run(
    sources: Collection[Source], sentences: Callable[[dict[str, Any]], Iterator[str]]
) -> Iterator[str]:
    """Sentences about each run's record, under its name if there are several sources."""
    for source in sources:
        for sentence in sentences(source.record):
            yield f"[{source.name}] {sentence}" if len(sources) > 1 else sentence


def caption_remarks(board: Leaderboard) -> list[str]:
    """Return what a caption must say, so that the table is understood wherever it is pasted."""
    inside = board.metrics[0].name.endswith("_id_test")
    remarks = list(of_each_run(board.grid.sources, reached_sentences))
    for source in board.grid.sources:
        if not inside and datasets_by(source, lambda about: about.get("shift")):
            remarks.append(
                "Under a shift, scores are of the out-of-distribution test set, and a column "
                "names the validation set that chose."
            )
        for names in datasets_by(source, lambda a: a.get("splits") == "regenerated").values():
            remarks.append(f"Regenerated, not the official split: {names}.")
        for names in datasets_by(source, lambda a: a.get("sampled")).values():
            remarks.append(f"Only a sample of the graphs: {names}.")
        remarks += [
            *optimism_sentences(source),
            *budget_sentences(source),
            *anomaly_sentences(source),
        ]
    if any(metric.name.startswith(("auprc", "f1")) for metric in board.metrics):
        remarks += positive_classes(board)
    return list(dict.fromkeys(remarks))


def positive_classes(board: Leaderboard) -> Iterator[str]:
    classes = {
        f"{cell.about['positive_class']} for {column.dataset}": None
        for cells in board.grid.cells
        for column, cell in zip(board.grid.columns, cells, strict=True)
        if cell.about.get("positive_class") is not None
    }
    if classes:
        positive = listed(list(classes), len(classes))
        has_auprc = any(metric.name.startswith("auprc") for metric in board.metrics)
        start = "AUPRC is average precision, and the" if has_auprc else "The"
        yield f"{start} positive class is {positive}."


def budget_sentences(source: Source) -> Iterator[str]:
    def spoken(about: About) -> str:
        nouns = {"trials": "configuration", "epochs": "epoch", "repeats": "seed"}
        return " and ".join(counted(n, nouns[key]) for key, n in about.get("budget", {}).items())

    for budget, names in datasets_by(source, spoken).items():
        yield f"On {names}, a search had {budget}."


def optimism_sentences(source: Source) -> Iterator[str]:
    for names in datasets_by(source, lambda about: about.get("optimistic")).values():
        yield (
            f"The scores on {names} are optimistic: the settings were chosen in an earlier run, "
            "on validation graphs that are test graphs here."
        )


def anomaly_sentences(source: Source) -> Iterator[str]:
    classes = datasets_by(source, lambda about: about.get("settings", {}).get("anomalous_class"))
    if not classes:
        return
    named = "; ".join(f"{label} in {names}" for label, names in classes.items())
    yield f"Training saw normal graphs only; the anomalous class is {named}."
    if source.study.get("anomaly_validation") == "unlabelled":
        yield "Validation had no labelled anomalies, so fixed settings and the last epoch count."
    else:
        yield "Validation used labelled anomalies."


def data_notes(source: Source) -> Iterator[str]:
    """How the data sets were read, each remark once."""
    groups: dict[str, list[str]] = {}
    for name in source.record.get("datasets", {}):
        for note in source.about(name).get("notes", []):
            groups.setdefault(note, []).append(name)
    for note, names in groups.items():
        yield f"{listed(names)}: {note}"
