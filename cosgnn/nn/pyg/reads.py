"""Records which attributes of a `Data` or a `Batch` a user's code looks at."""

from typing import Any

from torch_geometric.data.storage import GlobalStorage


def record_reads(data: Any, names: set[str]) -> None:
    """From now on, add to `names` whatever is read from `data` or from a copy of it."""
    object.__setattr__(data._store, "__class__", _RecordingStorage)
    data._store._names_read = names


class _RecordingStorage(GlobalStorage):
    """PyG's own passes over all attributes, as in `to` and `num_nodes`, do not come by here."""

    def __getitem__(self, key: str) -> Any:
        self._names_read.add(key)
        return super().__getitem__(key)

    def get(self, key: str, value: Any = None) -> Any:
        self._names_read.add(key)
        return super().get(key, value)

    def to_dict(self) -> dict[str, Any]:
        self._names_read.update(self._mapping)
        return super().to_dict()
