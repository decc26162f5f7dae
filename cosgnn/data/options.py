"""How to read a source."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any

from cosgnn.errors import InputError

Progress = Callable[[int, int], None] | None
"""A callback that is given how much has been read, and how much there is in all."""

SHIFTS = ("size-covariate", "size-concept", "scaffold-covariate", "scaffold-concept")
DATA_VERSION = 3
"""Raise it when a source would give other graphs, labels or splits; see docs/run-format.md."""


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    """Which columns mean what. For NetworkX, GraphML and PyG, a column is an attribute.

    Names match in any letter case. One name may stand for a tuple of one.

    Each argument is described under its field below.

    Example:
        >>> options = DataOptions(label_columns="active", shift="size")
        >>> options.label_columns, options.shift
        (('active',), 'size-covariate')
    """

    label_columns: tuple[str, ...] = ()
    """What to predict. One column holds classes; several hold binary tasks."""
    regression: bool = False
    """The label columns hold numbers to predict."""
    positive_class: str | None = None
    """Which of two classes is positive. By default it is the one whose name means yes, or else the
    rarer one."""
    unlabelled: bool = False
    """Read the graphs alone, for prediction: no labels, groups or splits."""
    smiles_column: str | None = None
    """The column of SMILES, if it has none of the usual names."""
    id_column: str | None = None
    """The column that says what each graph is called."""
    group_column: str | None = None
    """Graphs with equal values stay on one side of every split. Molecules also have "scaffold"."""
    split_column: str | None = None
    """The column that holds train, validation and test, or the number of each graph's fold.
    Molecules also have "scaffold", which is OGB's split."""
    shift: str | None = None
    """Test out of distribution: one of `SHIFTS`. "size" and "scaffold" mean the covariate ones."""
    node_labels: tuple[str, ...] = ()
    """Columns of categories."""
    node_attributes: tuple[str, ...] = ()
    """Columns of numbers."""
    edge_labels: tuple[str, ...] = ()
    edge_attributes: tuple[str, ...] = ()
    tensor_layout: tuple[str, ...] = ()
    """How the columns of PyG's `x` and `edge_attr` are read, as in "x[0:18] attributes" and
    "x[18:21] one-hot". By default it is found from the graphs, which takes many of them."""
    field_owners: tuple[tuple[str, Any], ...] | None = field(default=None, repr=False)
    """The further attributes of PyG graphs to read, each with "node", "edge" or "graph". By
    default all are read, and their numbers of rows tell which is which."""
    version: int = DATA_VERSION
    """The rules of reading and splitting. A stored run or model keeps those it was made with."""

    def __post_init__(self) -> None:
        for name in (option.name for option in fields(self) if option.default == ()):
            given = getattr(self, name)
            columns = (given,) if isinstance(given, str) else tuple(map(str, given or ()))
            if len(set(columns)) < len(columns):
                raise InputError(f"{name} names a column twice: {', '.join(columns)}.")
            object.__setattr__(self, name, columns)
        if self.positive_class is not None:
            object.__setattr__(self, "positive_class", str(self.positive_class).strip())
        if self.shift:
            shift = self.shift.strip().lower()
            shift = shift if "-" in shift else f"{shift}-covariate"
            if shift not in SHIFTS:
                choices = ", ".join(("size", "scaffold", *SHIFTS))
                raise InputError(f"Unknown shift {self.shift!r}. Choose from: {choices}.")
            object.__setattr__(self, "shift", shift)
            if self.split_column or self.group_column:
                other = "split_column" if self.split_column else "group_column"
                raise InputError(f"shift and {other} each decide the split. Give only one.")

    @property
    def groups_by_scaffold(self) -> bool:
        return (self.group_column or "").lower() == "scaffold"

    @property
    def splits_by_scaffold(self) -> bool:
        return (self.split_column or "").lower() == "scaffold"

    @property
    def needs_scaffolds(self) -> bool:
        return self.groups_by_scaffold or (self.shift or "").startswith("scaffold")

    def labelled_by(self, *columns: str) -> "DataOptions":
        """A copy with these label columns, unless the user has named others."""
        return replace(self, label_columns=self.label_columns or columns)

    def split_by(self, column: str) -> "DataOptions":
        """A copy with this split column, unless the user has asked for another split or none."""
        is_decided = self.split_column or self.shift or self.unlabelled
        return self if is_decided else replace(self, split_column=column)

    def without_features(self) -> "DataOptions":
        """A copy for a format whose nodes and edges have no columns to choose from."""
        return replace(self, node_labels=(), node_attributes=(), edge_labels=(), edge_attributes=())

    def without_columns(self) -> "DataOptions":
        """A copy for a format that has no named columns at all."""
        return DataOptions(
            regression=self.regression, unlabelled=self.unlabelled, version=self.version
        )

    def effective(self) -> "DataOptions":
        """A copy without the options that `unlabelled` switches off."""
        if not self.unlabelled:
            return self
        unset: Any = dict.fromkeys(("positive_class", "group_column", "split_column", "shift"))
        return replace(self, regression=False, **unset)
