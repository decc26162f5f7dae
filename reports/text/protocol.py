"""The methods paragraph: what was done, from what the sources recorded."""

from collections.abc import Iterator
from typing import Any

from cosgnn.text import counted, listed
from reports.analysis.leaderboard import Leaderboard
from reports.options import Options
from reports.sources.metrics import describe_metric
from reports.sources.shortfalls import reached_sentences
from reports.sources.source import AUTO, Source
from reports.stats.wilcoxon import EXACT_UP_TO
from reports.text.copies import copy_sentences
from reports.text.formatting import p_text, spoken
from reports.text.notes import gap_treatment
from reports.text.setting import (
    About,
    anomaly_sentences,
    budget_sentences,
    datasets_by,
    optimism_sentences,
    positive_classes,
)
from reports.text.tables import holm_family

_SAMPLERS = {"tpe": "the TPE sampler", "random": "random search", "grid": "grid search"}
_PHRASES = {
    **dict.fromkeys(["system", "cpu", "gpus"], "{}"),
    "cores": "{} cores",
    "memory_gib": "{} GiB of memory",
    "device": "run on {}",
}
_ROTATING = ("stratified", "grouped")
_FEATURES = {"both": "labels and attributes", "labels": "labels", "attributes": "attributes"}


def methods_paragraph(sources: list[Source], board: Leaderboard, options: Options) -> str:
    sentences = []
    for source in sorted(sources, key=lambda source: (source.kind != "run", source.name)):
        own = list(_describe(source))
        if len(sources) > 1:
            own[0] = f"For {source.name}, {own[0][0].lower()}{own[0][1:]}"
        sentences += own
    return " ".join([*sentences, *_analysis(board, options)])


def friedman_sentence(board: Leaderboard) -> str:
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
    elif source.study.get("measure") == "expressiveness":
        yield _expressiveness(source)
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
    for mode, words in [("captured", "from recorded steps"), ("eager", "eagerly")]:
        if methods := sorted(set(source.scores.loc[source.scores["mode"] == mode, "method"])):
            yield f"Run {words}: {listed(methods, len(methods))}."


def _expressiveness(source: Source) -> str:
    networks = counted(source.study["networks"], "untrained network")
    return (
        f"Each method embedded the graphs with {networks}, "
        "in double precision. Two graphs count as told apart if their embeddings differ by far "
        "more than any graph's does from that of a copy with renumbered nodes. 1-WL is colour "
        "refinement, run until it is stable."
    )


def _scheme(about: About, study: dict[str, Any]) -> str:
    folds, seed = about.get("folds") or study.get("folds", 0), study.get("split_seed")
    kind, shift = about.get("splits", "stratified"), about.get("shift")
    if kind in _ROTATING:
        return f"{kind} {folds}-fold cross-validation (split seed {seed})"
    if kind == "shift":
        return f"a {shift} shift (split seed {seed})"
    if kind == "regenerated":
        return "a split regenerated from the published recipe"
    origin = "the user's own" if kind == "user" else f"the {kind}"
    return f"{origin} splits ({counted(folds, 'fold')})"


def _selection(source: Source) -> Iterator[str]:
    def said(name: str) -> str:
        return spoken(describe_metric(name).label)

    metrics = datasets_by(source, lambda about: about.get("metric"))
    selected = said(source.study.get("metric") or "score")
    if len(metrics) > 1:
        selected += f" ({'; '.join(f'{said(m)} on {names}' for m, names in metrics.items())})"
    yield (
        f"The configuration and the epoch were chosen by that fold's validation {selected} alone, "
        "and the test set was scored afterwards."
    )
    versions = datasets_by(source, lambda about: about.get("shift") and about.get("version", 1))
    if versions:
        steered = "and the pruning" if 1 in versions else "and no fit was pruned"
        yield (
            f"Under a shift, the in-distribution validation set steered the search {steered}. "
            "It and the out-of-distribution one then each chose among the finished fits."
        )


def _search(source: Source) -> Iterator[str]:
    study = source.study
    schemes = datasets_by(source, lambda about: _scheme(about, study))
    used = [f"{names} with {scheme}" for scheme, names in schemes.items()]
    yield f"All methods were evaluated on the same splits{': ' if used else ''}{'; '.join(used)}."
    if datasets_by(source, lambda about: about.get("splits", "stratified") in _ROTATING):
        yield "In turn, one fold was the test set, one the validation set, and the rest trained."
    yield from anomaly_sentences(source)

    if features := _FEATURES.get(study.get("features", "")):
        cliques = "" if study.get("cliques", True) else "; the clique statistics were left out"
        yield f"Node {features} were the input features, where a data set has them{cliques}."

    for names in datasets_by(source, _has_degrees).values():
        yield f"The nodes of {names} have no features, so their degrees were the input."
    for names in datasets_by(source, lambda a: a.get("settings", {}).get("edge_features")).values():
        yield f"For {names}, each node was also given the features of its edges."
    removed = datasets_by(source, lambda about: about.get("settings", {}).get("remove_edges"))
    for share, names in removed.items():
        yield f"{100 * share:g}% of the edges of {names} were removed at random first."

    if study.get("anomaly_validation") == "unlabelled":
        yield f"Unless a row says otherwise, training took {counted(study['epochs'], 'epoch')}."
    else:
        yield from _budget(study)
        yield from _selection(source)
    yield from optimism_sentences(source)
    if budget := study.get("max_parameters"):
        yield f"Only models of at most {budget:,} parameters were trained or chosen."
    yield from budget_sentences(source)
    yield from reached_sentences(source.record)
    if short := sum(entry["short"] for entry in source.record.get("failed_fits", [])):
        yield f"Of the searches' fits, {short:,} gave no score; they count towards the budget."
    if (study.get("repeats") or 1) > 1:
        yield (
            f"Each chosen configuration was trained with {study['repeats']} seeds, whose scores "
            "were averaged within the fold."
        )
    if rule := source.record.get(AUTO):
        fits = counted(rule["fits_per_method"], "finished fit")
        members = f"of {listed(rule['members'], 99)}" if "members" in rule else "method"
        averaged, weights = "predictions", "picked and weighted by that fold's validation loss"
        if study.get("task") == "anomaly":
            averaged = "scores, as ranks among those of the normal validation graphs,"
            is_labelled = study["anomaly_validation"] == "labelled"
            weights = weights.replace("loss", "score") if is_labelled else "weighted equally"
        yield (
            f"In each fold, auto averaged the {averaged} of up to {fits} of each {members}, "
            f"{weights} under a rule fixed beforehand. Its training time is that of all the fits "
            "it chose from."
        )
        if source.other_budgets:
            yield "It left out any method that lacks fits at the budget of the rest."


def _has_degrees(about: About) -> bool:
    return "degrees" in about.get("reading", {}).get("features", "")


def _budget(study: dict[str, Any]) -> Iterator[str]:
    sampler = _SAMPLERS.get(study.get("sampler", ""), study.get("sampler"))
    budget = [
        f"up to {counted(study['trials'], 'configuration')}" if study.get("trials") else "",
        f"for at most {counted(study['epochs'], 'epoch')} each" if study.get("epochs") else "",
    ]
    opening = "started from a fixed portfolio" if study.get("portfolio") else ""
    details = [
        sampler,
        opening,
        "with pruning" if study.get("pruning") else "",
        f"seed {study.get('seed')}",
    ]
    yield (
        f"For each method, data set and fold, a separate search trained "
        f"{' '.join(filter(None, budget)) or 'its configurations'} "
        f"({', '.join(filter(None, details))})."
    )


def _analysis(board: Leaderboard, options: Options) -> Iterator[str]:
    cells = [cell for row in board.grid.cells for cell in row]
    yield from copy_sentences(board)
    if any(metric.name in ("auprc", "f1") for metric in board.metrics):
        yield from positive_classes(board)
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
    if board.shows_wilcoxon:
        reference = board.grid.entrants[board.reference].label
        exact = "exact " if max(board.ranked_on) <= EXACT_UP_TO else ""
        chosen = "" if board.reference_given else ", the best ranked,"
        yield (
            f"Each method was compared with {reference}{chosen} by the {exact}two-sided Wilcoxon "
            "signed-rank test on the data sets that both have, dropping zero differences."
        )
    if board.decides_across and board.tests_in_family > 1:
        yield f"P-values were corrected by Holm's method over {holm_family(board)}."
    yield from _within(board)
    if board.shows_wilcoxon or board.within:
        yield f"The significance level is {options.alpha:g}."


def _within(board: Leaderboard) -> Iterator[str]:
    used = {tests.test for tests in board.within}
    if "corrected t" in used:
        yield (
            "Within a data set, folds were compared by the corrected resampled t-test of Nadeau "
            "and Bengio."
        )
    if "paired bootstrap" in used:
        yield (
            "On a single split, methods were compared by a t-test whose variance is that of a "
            "paired bootstrap over the test graphs, plus that of each method's mean over its seeds."
        )
    if used:
        family = "the comparisons with the reference" if board.reference_given else "all pairs"
        yield f"Within each data set, Holm's method corrected the p-values over {family}."
