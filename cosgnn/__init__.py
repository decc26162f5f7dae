"""Graph-level learning with collective structure knowledge (CoS-GNN)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cosgnn.nn.models.cos_gcn import CoSGCN
    from cosgnn.nn.models.cos_gin import CoSGIN
    from cosgnn.structure.transform import AddStructure

__all__ = ["AddStructure", "CoSGCN", "CoSGIN"]

# Imported on first use, so that the command line starts without torch.
_MODULES = {
    "AddStructure": "cosgnn.structure.transform",
    "CoSGCN": "cosgnn.nn.models.cos_gcn",
    "CoSGIN": "cosgnn.nn.models.cos_gin",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
