"""Which configurations of each search stay within `max_parameters`.

They are found before training, and recorded, so that a search stays a pure function of the record.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from itertools import product

from bench.data.reading import Progress
from bench.data.training_data import TrainingData, with_structure
from bench.fits import Fit, SearchKey
from bench.methods.trainer import Trainer
from bench.run.record import Record, SizeLimit
from bench.study.plan import Plan
from cosgnn.errors import InputError
from search_spaces.space import Config, Space

MAX_SIZES = 2000
"""The most combinations of the settings that change a model's size. Each is built once."""
Count = Callable[[Config], int]


def find_size_limits(
    plan: Plan, data: Mapping[str, TrainingData], record: Record, progress: Progress
) -> Iterator[SizeLimit]:
    """One for each row and data set of the plan that the record has none for."""
    if not (budget := plan.study.max_parameters):
        return
    known = {(limit.method, limit.variant, limit.dataset) for limit in record.size_limits}
    blocked = {(cell.method, cell.dataset) for cell in record.obstacles}
    cells = [
        SearchKey(*row, name, 0)
        for name, row in product(data, plan.rows)
        if (*row, name) not in known and (row[0], name) not in blocked
    ]
    for done, key in enumerate(cells):
        progress(f"Counting the parameters of {key.label} on {key.dataset}", done, len(cells))
        method, form = plan.methods[key.method], data[key.dataset].form(key.variant)
        if method.trainer_type.count_parameters is Trainer.count_parameters:
            continue
        if method.uses_structure:
            form = with_structure(form, plan.study.cliques, progress)
        space = plan.space(key.method, key.variant, form)
        count = _counter(method.trainer_type(form, plan.setup("cpu")), key, space, len(form.splits))
        axes, sizes = _sizes(key, space, count)
        if (least := min(sizes.values())) > budget:
            raise InputError(
                f"The smallest model of {key.label} on {key.dataset} has {least:,} parameters, and "
                f"the budget is {budget:,}. Raise --max-parameters, or search smaller sizes."
            )
        # Largest first, so that a configuration that is too large becomes the nearest that fits.
        allowed = [
            list(own) for own in sorted(sizes, key=lambda own: -sizes[own]) if sizes[own] <= budget
        ]
        yield SizeLimit(
            method=key.method, variant=key.variant, dataset=key.dataset,
            axes=axes, allowed=allowed, excluded=len(sizes) - len(allowed),
        )  # fmt: skip


def _counter(trainer: Trainer, key: SearchKey, space: Space, folds: int) -> Count:
    """Count in the fold with the largest models, which has most kinds of label in training."""

    @cache
    def count(fold: int, settings: tuple) -> int:
        fit = Fit(search=key._replace(fold=fold), number=0, config=dict(settings), seed=0)
        return trainer.count_parameters(fit) or 0

    widest = max(range(folds), key=partial(count, settings=tuple(space.first.items())))
    return lambda config: count(widest, settings=tuple(config.items()))


def _sizes(key: SearchKey, space: Space, count: Count) -> tuple[list[str], dict[tuple, int]]:
    """The settings that change the count, and the count of each combination of their values."""
    # One setting may matter only beside another's value, so each is also varied at the far corner.
    corners = (space.first, {name: axis.extremes[-1] for name, axis in space.axes.items()})
    axes = [
        name
        for name, axis in space.axes.items()
        if any(count(c | {name: value}) != count(c) for c in corners for value in axis.extremes)
    ]
    if math.prod(space.axes[name].size for name in axes) > MAX_SIZES:
        raise InputError(
            f"With --max-parameters, the settings that decide the size of {key.label} "
            f"({', '.join(axes)}) may have up to {MAX_SIZES:,} combinations. List fewer values, "
            "as in hidden_channels: [32, 64, 128]."
        )
    combinations = product(*(space.axes[name].values for name in axes))
    return axes, {
        own: count(space.first | dict(zip(axes, own, strict=True))) for own in combinations
    }
