"""Our networks, and the same weights in PyG's layers."""

import torch

from bench.measures.peer import models as pyg_models
from cosgnn.training.model.building import find_network

PATHS = {
    "cos-gin": "cosgnn.nn.models.cos_gin:CoSGIN",
    "cos-gcn": "cosgnn.nn.models.cos_gcn:CoSGCN",
    "gin": "cosgnn.nn.models.gin:GIN",
    "gcn": "cosgnn.nn.models.gcn:GCN",
    "sage": "cosgnn.nn.models.sage:GraphSAGE",
    "gat": "cosgnn.nn.models.gat:GAT",
}
WIDTH, CLASSES = 8, 3


def network(method, in_channels=3, width=WIDTH, **options):
    """With every parameter moved off its starting value, so that none is 0 or 1."""
    torch.manual_seed(0)
    model = find_network(PATHS[method])(in_channels, width, CLASSES, **{"dropout": 0.0, **options})
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return model


def pyg_logits(method, ours, data):
    """Run PyG's layers on our parameters, so that gradients reach those too."""
    theirs = pyg_models.build(method, data.x.shape[1], WIDTH, CLASSES, ours.readout, 0.0)
    weights = dict(_translate(method, ours))
    assert weights.keys() == dict(theirs.named_parameters()).keys()
    if ours.uses_structure:
        data = data.clone()
        data.node_stats, data.graph_stats = data.node_stats.log1p(), data.graph_stats.log1p()
    return torch.func.functional_call(theirs.to(data.x.dtype), weights, (data,))


def _translate(method, ours):
    yield from _mlp("classifier", ours.classifier[:2])
    yield from ours.classifier[2].named_parameters("classifier.4")
    if ours.uses_structure:
        yield from _mlp("learned_mlp", ours.learned_mlp)
        yield from _mlp("statistics_mlp", ours.statistics_mlp)
    if method == "cos-gin":
        yield "inputs.0.weight", ours.input.features.weight[0].T
        yield "inputs.1.weight", ours.input.statistics.weight[0].T
        yield "projection.weight", ours.projection.weight[0].T
    for index, layer in enumerate(ours.layers):
        conv = f"convs.{index}"
        if method == "gin":
            yield from _gin(conv, layer, 0)
        elif method == "cos-gin":
            yield from _gin(f"feature_{conv}", layer, 0)
            yield from _gin(f"statistic_{conv}", layer, 1)
        elif method == "cos-gcn":
            matrices = [matrix for weight in layer.linear.parameters() for matrix in weight]
            for stream, name in enumerate(["feature_maps", "statistic_maps"]):
                yield f"{name}.{index}.weight", matrices[stream].T
                yield f"biases.{2 * index + stream}", layer.activation.bias.chunk(2)[stream]
        elif method == "sage":
            yield f"{conv}.lin_l.weight", layer.neighbours.weight[0].T
            yield f"{conv}.lin_l.bias", layer.activation.bias
            yield f"{conv}.lin_r.weight", layer.own.weight[0].T
        else:
            yield f"{conv}.lin.weight", layer.linear.weight[0].T
            yield f"{conv}.bias", layer.activation.bias
        if method == "gat":
            yield f"{conv}.att_dst", layer.scores.weight[None, :, :, 0]
            yield f"{conv}.att_src", layer.scores.weight[None, :, :, 1]


def _mlp(name, layers):
    for index, layer in enumerate(layers):
        yield f"{name}.{2 * index}.weight", layer.weight[0].T
        yield f"{name}.{2 * index}.bias", layer.bias


def _gin(name, layer, stream):
    for index, linear, norm in (
        (0, layer.first, layer.first_norm),
        (3, layer.second, layer.second_norm),
    ):
        scale, shift = norm.affine.split(WIDTH, dim=1)[stream]
        yield f"{name}.nn.{index}.weight", linear.weight[stream].T
        yield f"{name}.nn.{index + 1}.weight", scale
        yield f"{name}.nn.{index + 1}.bias", shift


def logits_and_gradients(model, logits):
    probe = torch.arange(logits.numel(), device=logits.device).view_as(logits).sin()
    gradients = torch.autograd.grad(logits, list(model.parameters()), probe.to(logits.dtype))
    return [tensor.detach().cpu() for tensor in (logits, *gradients)]
