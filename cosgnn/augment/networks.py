"""Gives each add-on on a backbone an import path, named after the two: `MVPoolCoSGCN`.

The method registry decides which of these pairs are offered. A class is made when it is first used.
"""

from itertools import product

from cosgnn.augment.combine import combine
from cosgnn.augment.dummy import Dummy
from cosgnn.augment.g_mixup import GMixup
from cosgnn.augment.gsn import GSN
from cosgnn.augment.local import LA
from cosgnn.augment.mvpool import MVPool
from cosgnn.augment.nested import Nested
from cosgnn.augment.random_features import Random
from cosgnn.nn.models.cos_gat import CoSGAT
from cosgnn.nn.models.cos_gcn import CoSGCN
from cosgnn.nn.models.cos_gin import CoSGIN
from cosgnn.nn.models.cos_sage import CoSSAGE
from cosgnn.nn.models.gat import GAT
from cosgnn.nn.models.gcn import GCN
from cosgnn.nn.models.gin import GIN
from cosgnn.nn.models.sage import GraphSAGE
from cosgnn.nn.network import GraphNetwork

_ADD_ONS = (Dummy, GMixup, GSN, LA, MVPool, Nested, Random)
_BACKBONES = (GCN, GIN, GraphSAGE, GAT, CoSGCN, CoSGIN, CoSSAGE, CoSGAT)


def __getattr__(name: str) -> type[GraphNetwork]:
    for add_on, backbone in product(_ADD_ONS, _BACKBONES):
        if name == add_on.__name__ + backbone.__name__:
            return combine(add_on, backbone)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
