"""The methods paragraph: what was done, from what the sources recorded."""

from collections.abc import Iterator
from typing import Any

from reports.board import Board
from reports.formatting import counted, listed, p_text
from reports.metrics import describe_metric
from reports.notes import gap_treatment
from reports.options import Options
from reports.sources.source import Source
from reports.stats.wilcoxon import EXACT_UP_TO

_SAMPLERS = {"tpe": "the TPE sampler", "random": "random search", "grid": "grid search"}
_PHRASES = {
    **dict.fromkeys(["system", "cpu", "gpus"], "{}"),
    "cores": "{} cores",
    "memory_gib": "{} GiB of memory",
    "device": "run on {}",
}
_FEATURES = {"both": "labels and attributes", "labels": "labels", "attributes": "attributes"}


def methods_paragraph(sources: list[Source], board: Board, options: Options) -> str:
    sentences = []
    for source in sorted(sources, key=lambda source: (source.kind != "run", source.name)):
        own = list(_describe(source))
        if len(sources) > 1:
            own[0] = f"For {source.name}, {own[0][0].lower()}{own[0][1:]}"
        sentences += own
    return " ".join([*sentences, *_analysis(board, options)])


def friedman_sentence(board: Board) -> str:
    if not (test := board.friedman):
        return ""
    p_value = p_text(test.p_value)
    return (
        f"Friedman's test of {test.methods} methods, on the {test.datasets} data sets that all "
        f"have, gives χ²({test.methods - 1}) = {test.statistic:.2f}, "
        f"p {p_value.replace('<', '< ') if '<' in p_value else f'= {p_value}'}."
    )


def _describe(source: Source) -> Iterator[str]:
    if source.kind == "published":
        yield "The numbers are quoted from a table that does not record its protocol."
    elif source.kind == "timing":
        yield from _timing(source)
    elif source.study:
        yield from _search(source)
    else:
        yield "The scores are read from a table that does not record its protocol."
    environments = source.environments
    machines = [_facts(e.get("hardware", {}) | {"device": e.get("device")}) for e in environments]
    versions = [_facts(environment.get("versions", {})) for environment in environments]
    for title, facts in [("Hardware", machines), ("Software", versions)]:
        if any(facts):
            yield f"{title}: {'; then '.join(dict.fromkeys(facts))}."


def _facts(facts: dict[str, Any]) -> str:
    return ", ".join(
        _PHRASES.get(key, key.replace("_", " ") + " {}").format(
            "/".join(map(str, fact)) if isinstance(fact, list) else fact
        )
        for key, fact in facts.items()
        if fact not in (None, "", [])
    )


def _timing(source: Source) -> Iterator[str]:
    repeats = counted(source.scores["seed"].nunique(), "repeat")
    # The rows tell what was done, where these two settings tell only what was asked.
    settings = _facts(source.record.get("settings", {}) | {"eager": None, "repeats": None})
    yield f"Costs are means over {repeats}{f' ({settings})' if settings else ''}."
    for mode, words in [("captured", "as captured CUDA graphs"), ("eager", "eagerly")]:
        if methods := sorted(set(source.scores.loc[source.scores["mode"] == mode, "method"])):
            yield f"Run {words}: {listed(methods, len(methods))}."


def _search(source: Source) -> Iterator[str]:
    study = source.study
    datasets = source.record.get("datasets", {})
    schemes: dict[str, list[str]] = {}
    for name, about in datasets.items():
        folds = about.get("folds") or study.get("folds", 0)
        if about.get("splits") == "published":
            scheme = f"the published splits ({counted(folds, 'fold')})"
        else:
            seed = study.get("split_seed")
            scheme = f"stratified {folds}-fold cross-validation (split seed {seed})"
        schemes.setdefault(scheme, []).append(name)
    used = [f"{listed(names, len(names))} with {scheme}" for scheme, names in schemes.items()]
    yield f"All methods were evaluated on the same splits{': ' if used else ''}{'; '.join(used)}."
    if any(about.get("splits") != "published" for about in datasets.values()):
        yield "In turn, one fold was the test set, one the validation set, and the rest trained."

    if features := _FEATURES.get(study.get("features", "")):
        cliques = "" if study.get("cliques", True) else "; the clique statistics were left out"
        yield f"Node {features} were the input features, where a data set has them{cliques}."

    selected = describe_metric(study.get("metric", "score")).label
    selected = selected if selected.isupper() else selected.lower()
    sampler = _SAMPLERS.get(study.get("sampler", ""), study.get("sampler"))
    budget = [
        f"up to {counted(study['trials'], 'configuration')}" if study.get("trials") else "",
        f"for at most {counted(study['epochs'], 'epoch')} each" if study.get("epochs") else "",
    ]
    details = [sampler, "with pruning" if study.get("pruning") else "", f"seed {study.get('seed')}"]
    yield (
        f"For each method, data set and fold, a separate search trained "
        f"{' '.join(filter(None, budget)) or 'its configurations'} "
        f"({', '.join(filter(None, details))})."
    )
    yield (
        f"The configuration and the epoch were chosen by that fold's validation {selected} alone, "
        "and the test set was scored afterwards."
    )
    if (study.get("repeats") or 1) > 1:
        yield (
            f"Each chosen configuration was trained with {study['repeats']} seeds, whose scores "
            "were averaged within the fold."
        )


def _positive_classes(board: Board) -> Iterator[str]:
    classes = {
        f"{cell.about['positive_class']} for {column.dataset}": None
        for cells in board.grid.cells
        for column, cell in zip(board.grid.columns, cells, strict=True)
        if cell.about.get("positive_class") is not None
    }
    if classes:
        positive = listed(list(classes), len(classes))
        yield f"AUPRC is average precision, and the positive class is {positive}."


def _analysis(board: Board, options: Options) -> Iterator[str]:
    cells = [cell for row in board.grid.cells for cell in row]
    if any(metric.name == "auprc" for metric in board.metrics):
        yield from _positive_classes(board)
    if any(len(cell.folds) > 1 for cell in cells):
        yield "Cells give the mean and the sample standard deviation over folds."
    if not board.metrics[0].is_cost and any(len(c.folds) < 2 and len(c.rows) > 1 for c in cells):
        yield "On a single split, the mean and the sample standard deviation are over seeds."
    if not board.tests_in_family:
        return
    assert board.reference is not None
    shared = "their average" if options.ties == "average" else "the best"
    yield f"Methods were ranked on each data set, ties sharing {shared} rank."
    if not all(cell.is_scored and cell.comparable for cell in cells):
        yield gap_treatment(options)
    if board.metrics[0].is_cost:
        return
    if board.friedman:
        yield friedman_sentence(board)
    reference = board.grid.entrants[board.reference].label
    exact = "exact " if max(board.ranked_on) <= EXACT_UP_TO else ""
    chosen = "" if board.reference_given else ", the best ranked,"
    yield (
        f"Each method was compared with {reference}{chosen} by the {exact}two-sided Wilcoxon "
        "signed-rank test on the data sets that both have, dropping zero differences."
    )
    if (tests := board.tests_in_family) > 1:
        family = f"these {tests} tests" if board.reference_given else f"all {tests} pairs"
        yield f"P-values were corrected by Holm's method over {family}."
    yield f"The significance level is {options.alpha:g}."
    if board.fold_tests:
        yield (
            "Within a data set, folds were compared by the corrected resampled t-test of Nadeau "
            "and Bengio."
        )
