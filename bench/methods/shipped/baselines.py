"""Graph kernels, and the baselines that show what a score is worth."""

from functools import partial

from bench.methods.method import Method

_classical = partial(
    Method,
    trainer="bench.methods.classical:ClassicalTrainer",
    cost=0.05,
)
_kernel = partial(_classical, obstacle="cosgnn.classical.kernels.limits:svm_obstacle")

METHODS = [
    _kernel(
        name="wl",
        summary="SVM on the Weisfeiler-Lehman subtree kernel",
        network="cosgnn.classical.kernels.wl:WL",
    ),
    _kernel(
        name="wl-oa",
        summary="SVM on the Weisfeiler-Lehman optimal assignment kernel",
        network="cosgnn.classical.kernels.wl:WLOptimalAssignment",
    ),
    _kernel(
        name="propagation",
        summary="SVM on the propagation kernel",
        network="cosgnn.classical.kernels.propagation:Propagation",
    ),
    _classical(
        name="graphlet",
        summary="SVM on counts of labelled triangles and two-edge paths",
        network="cosgnn.classical.kernels.graphlet:Graphlet",
        obstacle="cosgnn.classical.kernels.limits:graphlet_obstacle",
    ),
    _classical(
        name="majority",
        summary="The commonest class in training, or the median or mean value",
        network="cosgnn.classical.constant:Majority",
        cost=0.001,
    ),
    Method(
        name="mlp",
        summary="No message passing: pooled node features, or degrees where there are none",
        network="cosgnn.nn.models.mlp:MLP",
        cost=0.3,
    ),
    _classical(
        name="trees",
        summary="Gradient-boosted trees on pooled features and structure statistics",
        network="cosgnn.classical.trees:Trees",
        uses_structure=True,
    ),
    _classical(
        name="fingerprints",
        summary="Trees on a molecule's Morgan counts, atom-pair counts and descriptors",
        network="cosgnn.classical.descriptors.fingerprints:Fingerprints",
        obstacle="cosgnn.classical.descriptors.fingerprints:obstacle",
        cost=0.5,
    ),
    _classical(
        name="ltp",
        summary="Random forest on histograms of degrees, edge betweenness and shared neighbours",
        network="cosgnn.classical.descriptors.ltp:LTP",
        obstacle="cosgnn.classical.descriptors.ltp:obstacle",
    ),
]
