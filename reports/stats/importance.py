"""How much each hyperparameter matters to the validation score."""

import numpy as np
import pandas as pd

MAX_LEVELS = 6


def importances(settings: pd.DataFrame, scores: pd.Series, searches: pd.Series) -> dict[str, float]:
    """The share of the variance within searches that each setting explains and no other does.

    Scores become ranks within their search, so data sets weigh alike and a diverged fit is no
    outlier. An additive model is fitted with and without each setting, and the gain that chance
    alone would bring is taken off. Interactions are not counted.

    Args:
        settings: [fits, hyperparameters]. Those that never vary are left out of the result.
        scores: [fits], the validation scores.
        searches: [fits], which search each fit is from.
    """
    blocks = {
        str(name): _indicators(column)
        for name, column in settings.items()
        if column.nunique(dropna=False) > 1
    }
    if not blocks:
        return {}
    ranks = scores.groupby(searches).rank(pct=True)
    table = pd.DataFrame(np.column_stack([*blocks.values(), ranks]))
    centred = (table - table.groupby(searches.to_numpy()).transform("mean")).to_numpy()
    gram = centred.T @ centred
    owners = np.repeat(list(blocks), [block.shape[1] for block in blocks.values()])

    def fit(kept: np.ndarray) -> tuple[float, int]:
        columns = np.flatnonzero(kept)
        weights, _, rank, _ = np.linalg.lstsq(
            gram[np.ix_(columns, columns)], gram[columns, -1], rcond=1e-10
        )
        return float(weights @ gram[columns, -1]), int(rank)

    total = gram[-1, -1]
    explained, rank = fit(owners != "")
    freedom = len(scores) - searches.nunique() - rank
    if freedom < 1 or total < 1e-12:
        return {}
    noise = (total - explained) / freedom
    shares = {}
    for name in blocks:
        without, smaller_rank = fit(owners != name)
        shares[name] = max(0.0, float(explained - without - (rank - smaller_rank) * noise) / total)
    return shares


def _indicators(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > MAX_LEVELS:
        column = np.ceil(column.rank(pct=True) * MAX_LEVELS)
    codes, levels = pd.factorize(column, use_na_sentinel=False)
    return np.eye(len(levels))[codes]
