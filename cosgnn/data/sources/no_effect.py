"""Options that were given for a source, and that its reader had no use for."""

from cosgnn.data.dataset import Dataset
from cosgnn.data.options import DataOptions
from cosgnn.errors import InputError
from cosgnn.text import plain_name

_NO_FEATURES = "its nodes and edges have no columns to choose from"
_COLUMNS = {
    "label_columns": "its labels are not in named columns",
    "smiles_column": "it is not read from such a column",
    **dict.fromkeys(("id_column", "group_column", "split_column"), "it has no such column"),
    **dict.fromkeys(("node_labels", "node_attributes"), _NO_FEATURES),
    **dict.fromkeys(("edge_labels", "edge_attributes"), _NO_FEATURES),
}


def ineffective(dataset: Dataset, given: DataOptions) -> dict[str, str]:
    """Find the given options that had no effect on the data set, each with the reason."""
    if given.version < 2:
        return {}
    followed = dataset.options or DataOptions()
    found = {}
    for name, reason in _COLUMNS.items():
        wanted, taken = (_plain(getattr(options, name)) for options in (given, followed))
        is_computed = name == "group_column" and given.groups_by_scaffold and not taken
        is_unread = name == "label_columns" and dataset.target_kind == "none"
        if wanted and wanted != taken and not is_computed and not is_unread:
            found[name] = f"it was read with {getattr(followed, name)!r}" if taken else reason
    if given.positive_class and (dataset.target_kind, len(dataset.classes)) != ("classes", 2):
        found["positive_class"] = "it does not have two classes"
    if given.shift and given.shift != dataset.shift:
        found["shift"] = f"it comes with a {dataset.shift} shift"
    return found


def _plain(names: str | tuple[str, ...] | None) -> list[str]:
    return list(map(plain_name, [names] if isinstance(names, str) else names or ()))


def no_effect_error(option: str, dataset: str, reason: str) -> InputError:
    flag = option.replace("_", "-")
    return InputError(f"{option} (--{flag}) has no effect on {dataset}: {reason}. Leave it out.")


def refuse_ineffective(dataset: Dataset, given: DataOptions) -> None:
    for option, reason in ineffective(dataset, given).items():
        raise no_effect_error(option, dataset.name, reason)
