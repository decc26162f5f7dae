"""Pictures of what the first fold's winners make of graphs they did not train on."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from bench.data.training_data import with_structure
from bench.display import Observer
from bench.environment import gpu_count
from bench.search.search import Search
from bench.study.refitting import Refitter
from bench.study.work import Work
from cosgnn.errors import InputError
from cosgnn.structure.compute import compute_structure
from cosgnn.workspace import Workspace
from reports.csv_text import read_csv, write_csv

FILE = "embeddings.csv"
MAX_POINTS = 2000
_COLUMNS = ["method", "variant", "dataset", "winner", "graph", "class", "x", "y"]

Place = tuple[str, str, str, str]
"""The first four columns, which name a winner."""


def update_embeddings(
    work: Work, shown: Sequence[Search], folder: Path, observer: Observer
) -> list[str]:
    """Picture the winners that the tables show, and no others. Returns notes on those left out.

    A sweep that has run out of time trains nothing more, and so only drops former winners.
    """
    if not (work.plan.study.embeddings or (folder / FILE).exists()):
        return []
    frames, notes = _read(folder), []
    finished = all(search.finished for search in work.asked)
    wanted = [
        search
        for search in (work.asked if work.plan.study.embeddings and finished else [])
        if search.key.fold == 0 and search.winner and _place(search) not in frames
    ]
    for done, search in enumerate(wanted):
        subject = f"{search.key.dataset} with {search.key.label} ({done + 1} of {len(wanted)})"

        def progress(step: str, subject: str = subject, done: int = done) -> None:
            observer.preparing(f"Embedding {subject}: {step}", done, len(wanted))

        try:
            points = _points(work, search, progress)
        except (InputError, NotImplementedError) as error:
            notes.append(f"{search.key.label} is not pictured: {str(error) or 'it has no embed'}.")
        else:
            frames[_place(search)] = points.assign(
                **dict(zip(_COLUMNS, _place(search), strict=False))
            )
    _write(frames, shown, folder)
    return list(dict.fromkeys(notes))


def drop_former_winners(shown: Sequence[Search], folder: Path) -> None:
    _write(_read(folder), shown, folder)


def _read(folder: Path) -> dict[Place, pd.DataFrame]:
    path = folder / FILE
    return dict(iter(read_csv(path).groupby(_COLUMNS[:4]))) if path.exists() else {}


def _write(frames: dict[Place, pd.DataFrame], shown: Sequence[Search], folder: Path) -> None:
    places = (_place(search) for search in shown if search.key.fold == 0 and search.winner)
    parts = [frames[place][_COLUMNS] for place in places if place in frames]
    write_csv(pd.concat(parts) if parts else pd.DataFrame(columns=_COLUMNS), folder / FILE)


def _place(search: Search) -> Place:
    assert search.winner
    return (*search.key[:3], f"fit {search.winner.number}, loss {search.winner.loss:.9g}")


def _points(work: Work, search: Search, progress: Callable[[str], None]) -> pd.DataFrame:
    study, method = work.plan.study, work.plan.methods[search.key.method]
    if not (search.winner and method.trainer_type.embeds):
        raise InputError("it is not a network")
    progress("training its winner again")
    data = work.data[search.key.dataset].form(search.key.variant)
    if method.uses_structure:
        data = with_structure(data, study.cliques, lambda *_: None)
    device = "cuda" if study.device != "cpu" and gpu_count() else "cpu"
    model = Refitter(work.record, {method.name: method}, device).refit(search.winner, data).model
    dataset, split = data.dataset, data.splits[0]
    held_out = np.concatenate([*split.validation.values(), *split.test.values()])
    graphs = np.sort(np.random.default_rng(0).permutation(held_out)[:MAX_POINTS])
    chosen = dataset.graphs.select(graphs)
    structure = compute_structure(chosen, study.cliques) if method.uses_structure else None
    embedded = model.predict(Workspace(chosen, structure), embeddings=True)[
        :, data.scorer.outputs :
    ]
    has_classes = dataset.target_kind == "classes"
    classes = [dataset.classes[dataset.labels[graph]] if has_classes else "" for graph in graphs]
    progress("t-SNE")
    x, y = project(embedded).T
    return pd.DataFrame({"graph": graphs, "class": classes, "x": x, "y": y})


def project(embedded: np.ndarray) -> np.ndarray:
    """t-SNE, which sees no label."""
    from sklearn.manifold import TSNE

    if len(embedded) < 4 or not np.ptp(embedded, axis=0).any():
        return np.zeros((len(embedded), 2))
    perplexity = min(30, (len(embedded) - 1) / 3)
    start = "pca" if embedded.shape[1] > 1 else "random"
    return TSNE(perplexity=perplexity, init=start, random_state=0).fit_transform(embedded)
