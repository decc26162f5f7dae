"""Anomaly detectors."""

from functools import partial

from bench.methods.method import Method

_detector = partial(Method, target_kinds=("anomaly",))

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
]
