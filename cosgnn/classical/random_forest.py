"""Random forests (Breiman, 2001), grown by scikit-learn and kept as flat arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from cosgnn.classical.forest import Forest, tree_arrays
from cosgnn.classical.learner import Estimator, Examples, Floats, Learner, smoothed


@dataclass(frozen=True, eq=False)
class AveragedForest(Forest):
    """Predicts the mean of its trees' answers. A leaf's value is the number of its answer."""

    answers: Floats
    """[distinct answers, outputs]. Leaves share them, as most leaves hold one class alone."""

    def __post_init__(self) -> None:
        super().__post_init__()
        chosen = self.value[self.feature < 0]
        is_inside = 0 <= chosen.min() <= chosen.max() < len(self.answers)
        if not is_inside or self.answers.shape[1:] != self.baseline.shape:
            raise ValueError("its trees are malformed")

    def _add_trees(self, rows: Floats, scores: Floats) -> None:
        from cosgnn.classical.traversal import add_answers

        add_answers(rows, self.roots, self.feature, self.value, self.children, self.answers, scores)
        scores /= len(self.roots)


@dataclass(frozen=True, kw_only=True)
class RandomForest(Learner):
    """A forest has one stage, as further trees never overfit. The names are scikit-learn's."""

    n_estimators: Annotated[int, Field(ge=1, le=10_000)] = 500
    min_samples_leaf: Annotated[int, Field(ge=1, le=1_000_000)] = 1

    criterion: ClassVar[str] = "gini"
    estimators: ClassVar[tuple[type[Estimator], ...]] = (AveragedForest,)

    def classifiers(self, examples: Examples, classes: int, seed: int) -> Iterator[Estimator]:
        from sklearn.ensemble import RandomForestClassifier

        trees, found = self._grow(RandomForestClassifier(criterion=self.criterion), examples, seed)
        shares = np.zeros((len(found), classes))
        shares[:, np.unique(examples.labels)] = found
        answers = smoothed(shares, len(examples.labels))
        yield AveragedForest(**trees, baseline=np.zeros(classes), answers=answers)

    def regressors(self, examples: Examples, absolute: bool, seed: int) -> Iterator[Estimator]:
        from sklearn.ensemble import RandomForestRegressor

        trees, answers = self._grow(RandomForestRegressor(), examples, seed)
        yield AveragedForest(**trees, baseline=np.zeros(1), answers=answers)

    def _grow(self, model: Any, examples: Examples, seed: int) -> tuple[dict[str, Any], Floats]:
        """Return the arrays of the trees, and the distinct answers of their leaves."""
        model.set_params(
            n_estimators=self.n_estimators,
            min_samples_leaf=self.min_samples_leaf,
            max_features="sqrt",
            random_state=seed,
        )
        # A split reads one feature of many graphs, so the table is laid out by column.
        model.fit(np.asfortranarray(examples.table[examples.known]), examples.labels)
        trees = [estimator.tree_ for estimator in model.estimators_]
        arrays = tree_arrays(trees)
        leaves = np.concatenate([tree.value[tree.feature < 0, 0] for tree in trees])
        answers, numbers = np.unique(leaves, axis=0, return_inverse=True)
        arrays["value"][arrays["feature"] < 0] = numbers
        return arrays, answers
