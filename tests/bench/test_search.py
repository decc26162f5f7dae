import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.errors import SweepError
from bench.fits import FinishedFit, Outcome, SearchKey
from bench.search.protocol import Protocol
from bench.search.pruning import pruning_bars
from bench.search.scheduler import MAX_BUNDLE, MAX_LOSSES, MAX_NODE_LOSSES, BundleScheduler
from bench.search.search import Search
from cosgnn.training.metrics import METRICS, Metric
from search_spaces.space import parse_space

SPACE = {"x": list(range(6)), "y": {"low": 0, "high": 7}, "fixed": "always"}
KEY = SearchKey("m", "", "d", 0)


def protocol(**changes):
    settings = {"sampler": "tpe", "pruning": True, "epochs": 40, "seed": 0, "repeats": 1}
    return Protocol(**{"metric": METRICS["accuracy"]} | settings | changes)


def outcome(number, score, status="done", loss=1.0, epochs=40, **fields):
    place = {"search": KEY, "repeat": 0, "config": {}, "scores": np.full(epochs, score)} | fields
    return Outcome(number=number, status=status, score=score, loss=loss, epochs=epochs, **place)


def train(fit):
    score = 1 - 0.05 * (abs(fit.config["x"] - 4) + abs(fit.config["y"] - 2))
    stop = next((epoch for epoch, bar in fit.prune_below.items() if score < bar), None)
    place = {"search": fit.search, "repeat": fit.repeat, "config": fit.config}
    return outcome(fit.number, score, "pruned" if stop else "done", epochs=stop or 40, **place)


def finish(trials, space=SPACE, fold=0, **changes):
    search = Search(KEY._replace(fold=fold), parse_space(space), trials, protocol(**changes))
    while not search.finished:
        for fit in search.ask():
            search.tell(train(fit))
    return search


def configs(search):
    return [tuple(sorted(o.config.items())) for o in search.searched]


def test_under_a_shift_no_fit_is_pruned():
    assert any(o.status == "pruned" for o in finish(16).searched)
    shifted = finish(16, validation_sets=("id_validation", "ood_validation"))
    assert {o.status for o in shifted.searched} == {"done"}


@pytest.mark.parametrize("sampler", ["tpe", "random", "grid"])
def test_a_space_smaller_than_the_budget_is_tried_once_through(sampler):
    tried = configs(finish(1000, sampler=sampler))
    assert len(tried) == len(set(tried)) == 48


@pytest.mark.parametrize("sampler", ["tpe", "random", "grid"])
def test_a_space_of_one_point_is_one_fit(sampler):
    assert configs(finish(8, {"x": 1, "y": [2]}, sampler=sampler)) == [(("x", 1), ("y", 2))]


@pytest.mark.parametrize("sampler", ["tpe", "random", "grid"])
@pytest.mark.parametrize("trials", [1, 6, 8])
def test_a_smaller_budget_is_the_start_of_a_larger(sampler, trials):
    assert configs(finish(trials, sampler=sampler)) == configs(finish(15, sampler=sampler))[:trials]


def test_the_opening_round_and_a_grid_are_shared_by_all_folds():
    one, other = configs(finish(12)), configs(finish(12, fold=1))
    assert one[0] == (("fixed", "always"), ("x", 0), ("y", 4))
    assert one[:4] == other[:4]
    assert one[4:] != other[4:]
    assert configs(finish(12, sampler="grid")) == configs(finish(12, fold=1, sampler="grid"))
    assert configs(finish(12, seed=1))[1:4] != one[1:4]


def test_tpe_follows_the_scores():
    space = {"x": {"low": 0.0, "high": 9.0}, "y": {"low": 0.0, "high": 9.0}}

    def late_score(sampler):
        searches = (finish(32, space, sampler=sampler, seed=seed) for seed in range(4))
        return np.mean([o.score for search in searches for o in search.searched[16:]])

    assert late_score("tpe") > late_score("random") + 0.05


def test_the_winner_has_the_best_score_then_the_lowest_loss_then_came_first():
    fits = [outcome(0, 0.8, loss=0.1), outcome(1, 0.9, loss=0.5), outcome(2, 0.9, loss=0.4)]
    assert protocol().winner([outcome(3, 0.9, loss=0.4), *fits]).number == 2
    lower = Metric("error", compute=None, higher_is_better=False)
    assert protocol(metric=lower).winner(fits).number == 0


def test_undefined_scores_are_ranked_by_loss_and_lose_to_any_score():
    undefined = [outcome(0, math.nan, loss=0.3), outcome(1, math.nan, loss=0.2)]
    assert protocol().winner(undefined).number == 1
    assert protocol().winner([*undefined, outcome(2, 0.0)]).number == 2


@pytest.mark.parametrize("status", ["pruned", "diverged", "out_of_memory", "failed"])
def test_only_a_finished_fit_can_win(status):
    assert protocol().winner([outcome(0, 1.0, status), outcome(1, 0.1)]).number == 1
    assert protocol().winner([outcome(0, 1.0, status)]) is None


def test_a_bar_counts_only_the_fits_that_reached_its_epoch():
    history = [
        outcome(0, 0.9, epochs=7),
        outcome(1, 0.8),
        outcome(2, 0.7),
        *(outcome(number, 0.1, "pruned", epochs=5) for number in range(3, 7)),
        outcome(7, math.nan, "failed", epochs=0),
    ]
    bars = pruning_bars(history, protocol())
    assert bars[5] < bars[10] == bars[20] == 0.8
    assert pruning_bars(history, protocol(pruning=False)) == {}
    assert pruning_bars(history[:2], protocol()) == {}


def scheduler(stored, folds=3, trials=10, costs=None, **changes):
    costs = costs or {("m", "d"): 1.0}
    searches = [
        Search(
            SearchKey(method, "", dataset, fold), parse_space(SPACE), trials, protocol(**changes)
        )
        for method, dataset in costs
        for fold in range(folds)
    ]
    return BundleScheduler(
        searches, costs, lambda reports: stored.extend(r.outcome for r in reports)
    )


def deliver(dealer, bundle, fits):
    dealer.report(bundle, [FinishedFit(fit.key, train(fit), b"") for fit in fits])


def drain(dealer):
    while bundle := dealer.next_bundle(1, "cpu"):
        deliver(dealer, bundle, list(bundle.pending.values()))


@given(st.randoms(use_true_random=True), st.integers(1, 9), st.sampled_from(["cpu", "cuda"]))
def test_timing_bundling_and_lost_workers_change_no_outcome(rng, slots, device):
    expected, stored = [], []
    drain(scheduler(expected, folds=2, repeats=2))
    dealer, live, losses = scheduler(stored, folds=2, repeats=2), [], 0
    while not dealer.finished:
        while len(live) < slots and (bundle := dealer.next_bundle(slots, device)):
            live.append(bundle)
        bundle = rng.choice(live)
        if rng.random() < 0.1 and (losses := losses + 1) < MAX_LOSSES:
            dealer.lose(bundle, "gone")
        else:
            deliver(dealer, bundle, [rng.choice(list(bundle.pending.values()))])
        live = [bundle for bundle in live if bundle.pending]
    assert sorted(map(repr, stored)) == sorted(map(repr, expected))
    assert (dealer.remaining, dealer.ready, dealer.running) == (0, 0, 0)


def test_long_fits_start_first():
    stored = []
    costs = {("quick", "small"): 1, ("slow", "small"): 2, ("quick", "big"): 9, ("slow", "big"): 18}
    drain(scheduler(stored, trials=4, costs=costs))
    order = list(Counter((o.search.method, o.search.dataset) for o in stored))
    assert order == sorted(costs, key=costs.get, reverse=True)


def test_gpus_share_the_ready_fits_evenly_in_long_bundles():
    dealer = scheduler([], folds=40)
    assert [len(dealer.next_bundle(4, "cuda").pending) for _ in range(4)] == [40] * 4
    assert len(scheduler([], folds=100).next_bundle(1, "cuda").pending) == MAX_BUNDLE


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_all_searches_advance_together_and_seeds_come_last(device):
    stored = []
    costs = {("quick", "small"): 1, ("slow", "big"): 18, ("quick", "big"): 9}
    dealer = scheduler(stored, folds=2, trials=12, repeats=2, costs=costs)
    while bundle := dealer.next_bundle(1, device):
        deliver(dealer, bundle, list(bundle.pending.values()))
    stages = [(o.repeat, not o.repeat and (o.number // 4, o.number > 0)) for o in stored]
    assert len(stages) == 3 * 2 * 13
    assert stages == sorted(stages)


def test_lost_nodes_fail_no_fit_and_in_the_end_stop_the_sweep():
    stored = []
    dealer = scheduler(stored, folds=1, trials=1)
    for _ in range(MAX_NODE_LOSSES - 1):
        dealer.lose_node(dealer.next_bundle(1, "cpu"))
    assert (stored, dealer.ready) == ([], 1)
    with pytest.raises(SweepError, match="nodes were lost"):
        dealer.lose_node(dealer.next_bundle(1, "cpu"))
