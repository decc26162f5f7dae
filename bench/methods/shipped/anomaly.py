"""Anomaly detectors."""

from functools import partial

from bench.methods.method import Method

_detector = partial(Method, target_kinds=("anomaly",))
_classical = partial(_detector, trainer="bench.methods.classical:ClassicalTrainer")

METHODS = [
    _detector(
        name="ocgcn",
        summary="Anomalies lie far from a centre in GCN's embedding",
        network="cosgnn.nn.anomaly.one_class:OCGCN",
    ),
    _detector(
        name="ocgin",
        summary="Anomalies lie far from a centre in GIN's embedding",
        network="cosgnn.nn.anomaly.one_class:OCGIN",
    ),
    _detector(
        name="glocalkd",
        summary="Anomalies are where a student GCN fails to copy a random teacher",
        network="cosgnn.nn.anomaly.glocalkd:GLocalKD",
        cost=2.0,
    ),
    _detector(
        name="glocalkd-cos-gcn",
        summary="GLocalKD on CoS-GCN",
        network="cosgnn.nn.anomaly.glocalkd:CoSGLocalKD",
        uses_structure=True,
        cost=4.0,
    ),
    _detector(
        name="ocgtl",
        summary="Anomalies lie far from a centre in several GINs' views, or blur those views",
        network="cosgnn.nn.anomaly.ocgtl:OCGTL",
        cost=3.0,
    ),
    _classical(
        name="wl-isolation-forest",
        summary="Isolation forest on the Weisfeiler-Lehman subtree kernel",
        network="cosgnn.classical.anomaly.isolation:WLIsolationForest",
        cost=0.05,
    ),
    _classical(
        name="node-count",
        summary="The number of nodes alone, as an anomaly score",
        network="cosgnn.classical.anomaly.node_count:NodeCount",
        cost=0.001,
    ),
]
