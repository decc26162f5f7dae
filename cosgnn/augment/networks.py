"""Every add-on on every backbone that suits it, named after the two: `MVPoolCoSGCN`."""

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

_BACKBONES = (GCN, GIN, GraphSAGE, GAT, CoSGCN, CoSGIN, CoSSAGE, CoSGAT)
_PAIRS = (
    *product((GMixup, Dummy, MVPool), _BACKBONES),
    *product((Nested, LA), (GCN, GIN)),
    (Random, GIN),
    (GSN, GIN),
)

globals().update({combine(*pair).__name__: combine(*pair) for pair in _PAIRS})
