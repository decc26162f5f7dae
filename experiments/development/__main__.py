"""Compare opening rounds, members of `auto` and its rules, on development sets."""

import argparse
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from bench.search.ensembling import Rule
from experiments.development.candidates import candidate, opening_round
from experiments.development.halves import DATASETS, Candidate, Trained, trained
from experiments.development.judging import change_in_loss, judge
from search_spaces.portfolio import PORTFOLIO

Table = Mapping[str, tuple[Sequence[Candidate], Rule | None]]
"""Each row's fits, and the rule that blends them. The first row is the others' reference."""


def tables() -> dict[str, Table]:
    first, rule = candidate("gin"), Rule()
    drawn, planned = opening_round("gin", []), opening_round("gin", PORTFOLIO)
    base = [candidate(method) for method in ("cos-gin", "wl-oa", "trees")]
    added = {method: candidate(method) for method in ("gine", "ltp", "fingerprints")}
    usual = [*base, added["gine"], added["fingerprints"]]
    pool = [*usual, *planned]
    return {
        "The opening round": {
            "the first configuration": ([first], None),
            "the same with a sum readout": ([candidate("gin", readout="sum")], None),
            "with three random ones": (drawn, None),
            "with the portfolio": (planned, None),
            "with three random ones, blended": (drawn, rule),
            "with the portfolio, blended": (planned, rule),
        },
        "Members": {
            "`cos-gin`, `wl-oa` and `trees`": (base, rule),
            **{f"and `{method}`": ([*base, own], rule) for method, own in added.items()},
            "and `gine` and `fingerprints`": (usual, rule),
        },
        "The rule": {
            "sharpness 0.25": (pool, rule),
            **{f"sharpness {s}": (pool, Rule(sharpness=s)) for s in (0, 0.5, 1, 2)},
            "1 fit of each method": (pool, Rule(fits_per_method=1)),
            "the best fit alone": (pool, None),
        },
    }


def show(title: str, table: Table, found: Mapping[tuple[str, str], Trained]) -> None:
    print(f"\n| {title} | {' | '.join(DATASETS)} | loss | minutes |")
    print("|---" + "|--:" * (len(DATASETS) + 2) + "|")
    reference = None
    for label, (fits, rule) in table.items():
        judged, seconds = {}, 0.0
        for name in DATASETS:
            own = [(fit.method, found[str(fit), name]) for fit in fits]
            judged[name] = judge([(m, each.turns) for m, each in own if each.turns], rule, name)
            seconds += sum(each.seconds for _, each in own)
        change = "{:+.1f} ± {:.1f}".format(*change_in_loss(judged, reference)) if reference else ""
        reference = reference or judged
        cells = [f"{each.score:.3f}" for each in judged.values()]
        print("|", " | ".join([label, *cells, change, f"{seconds / 60:.0f}"]), "|")


def main() -> None:
    parser = argparse.ArgumentParser("python -m experiments.development", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/development"), help="keeps the fits")
    folder = parser.parse_args().out
    folder.mkdir(parents=True, exist_ok=True)
    every = tables()
    fits = {str(fit): fit for table in every.values() for own, _ in table.values() for fit in own}
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        jobs = {
            (key, name): pool.submit(trained, fit, name, folder)
            for key, fit in fits.items()
            for name in DATASETS
        }
    for title, table in every.items():
        show(title, table, {place: job.result() for place, job in jobs.items()})


if __name__ == "__main__":
    main()
