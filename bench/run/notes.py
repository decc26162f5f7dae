"""What a run's record has to tell its user."""

from collections.abc import Iterator

from bench.run.record import DatasetRecord, Record
from cosgnn.gpu.levels import ABOUT, Level, Verdict
from cosgnn.gpu.verdict import known_verdicts


def dataset_notes(name: str, about: DatasetRecord) -> Iterator[str]:
    yield f"{name}: {about.graphs:,} graphs, selected on {about.metric}"
    yield from (f"  {heading.capitalize()}: {line}" for heading, line in about.reading.items())
    yield from (f"  {note}" for note in about.notes)


def gpu_notes(record: Record) -> Iterator[str]:
    """Where a GPU was used below its top level, unless this process has already said so."""
    verdicts = (
        Verdict(Level[environment["gpu_level"].upper()], environment["gpu_reason"])
        for environment in record.environments
        if environment.get("gpu_reason")
    )
    for verdict in dict.fromkeys(verdicts):
        if verdict not in known_verdicts():
            yield f"On some worker, {verdict.explain()}"
    for subject, about in record.gpu_fallbacks.items():
        use = ABOUT[record.gpu_level(subject)].use
        yield f"After a fault on a GPU, some fits of {subject} used {use}: {about['reason']}"


def obstacle_notes(record: Record) -> Iterator[str]:
    for cell in record.obstacles:
        yield f"{cell.method} does not run on {cell.dataset}: {cell.reason}"
