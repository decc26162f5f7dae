"""Ask Optuna for a round of new configurations.

A round is a pure function of the space, the seed and the earlier rounds. Nothing is carried from
one call to the next, so a resumed or extended search asks what an undisturbed one would.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.samplers import BaseSampler, GridSampler, RandomSampler, TPESampler

from bench.fits import Outcome
from bench.search.protocol import ROUND, Protocol
from search_spaces.space import Axis, Choice, Config, Space, Value


def propose(
    space: Space,
    protocol: Protocol,
    fold: int,
    history: Sequence[Outcome],
    count: int,
    recorded: Mapping[int, Config],
) -> list[Config]:
    """The first `count` configurations of the round that follows `history`, all of them new.

    Args:
        history: All earlier rounds, in ask order.
        recorded: Configurations of this round that are already in the ledger, by number.
    """
    start = len(history)
    shared = start == 0 or protocol.sampler == "grid"
    seed = protocol.sampling_seed(None if shared else fold, start // ROUND)
    free = distributions(space)
    seen = {_identity(config) for config in (*(o.config for o in history), *recorded.values())}
    planned = [] if protocol.sampler == "grid" else [space.first]
    if protocol.sampler == "tpe":
        planned += protocol.portfolio
    configs = []
    with quiet_optuna():
        study = optuna.create_study(
            direction="maximize", sampler=_sampler(space, protocol, start, seed)
        )
        study.add_trials(_ranked_trials(history, free, protocol))
        for number in range(start, start + count):
            if number < len(planned):
                offered = planned[number].items()
                study.enqueue_trial({k: v for k, v in offered if k in free and v in space.axes[k]})
            config = space.nearest(space.first | study.ask(free).params)
            if number in recorded:
                config = recorded[number]
            else:
                config = _nearest_unseen(config, space, seen, random.Random(seed + number))
            seen.add(_identity(config))
            configs.append(config)
    return configs


def distributions(space: Space) -> dict[str, BaseDistribution]:
    """The axes that vary, in Optuna's terms."""
    return {name: _distribution(axis) for name, axis in space.axes.items() if axis.size > 1}


@contextmanager
def quiet_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def _distribution(axis: Axis) -> BaseDistribution:
    if isinstance(axis, Choice):
        return CategoricalDistribution(axis.values)
    if axis.whole:
        return IntDistribution(int(axis.low), int(axis.high), log=axis.log)
    return FloatDistribution(axis.low, axis.high, log=axis.log)


def _sampler(space: Space, protocol: Protocol, start: int, seed: int) -> BaseSampler:
    if protocol.sampler == "grid":
        # One seed for all rounds: the sampler shuffles the grid and walks it by trial number.
        grid = {name: axis.values for name, axis in space.axes.items() if axis.size > 1}
        return GridSampler(grid, seed=protocol.sampling_seed(None, 0))
    if protocol.sampler == "random" or start == 0:
        return RandomSampler(seed)
    return TPESampler(seed=seed, n_startup_trials=0)


def _ranked_trials(
    history: Sequence[Outcome], free: dict[str, BaseDistribution], protocol: Protocol
) -> list[optuna.trial.FrozenTrial]:
    """TPE uses only the order of values, so tell it ranks: they carry ties, pruning and failure."""
    ranks = {o.number: rank for rank, o in enumerate(sorted(history, key=protocol.merit))}
    return [
        optuna.trial.create_trial(
            params={name: outcome.config[name] for name in free},
            distributions=free,
            value=ranks[outcome.number],
        )
        for outcome in history
    ]


def _nearest_unseen(
    config: Config, space: Space, seen: set[tuple[Value, ...]], rng: random.Random
) -> Config:
    """Walk from a repeated configuration, one axis at a time. Asking again often repeats again."""
    free = [(name, axis) for name, axis in space.axes.items() if axis.size > 1]
    while _identity(config) in seen:
        name, axis = rng.choice(free)
        if isinstance(axis, Choice) or axis.whole:
            config = config | {name: rng.choice(axis.values)}
        else:
            config = config | {name: rng.uniform(axis.low, axis.high)}
        # Single steps may not connect the allowed sizes, so a step out of them picks any.
        if space.nearest(config) != config:
            config = config | rng.choice(space.allowed)
    return config


def _identity(config: Config) -> tuple[Value, ...]:
    return tuple(config[name] for name in sorted(config))
