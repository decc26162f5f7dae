"""What must not change a prediction: node order, batch mates, merged twins, padding, capture."""

from dataclasses import replace
from pkgutil import resolve_name

import networkx as nx
import numpy as np
import pytest
import torch
from torch.testing import assert_close

from cosgnn.training.device import passes
from tests.graphs import awkward_graphs, pack_with_attributes
from tests.hierarchical.models import PATHS, build, prepared_batch, with_gradients
from tests.training.conftest import gpu  # noqa: F401
from tests.training.fits import engine, outcome, run, spec

GRAPHS = [*awkward_graphs(), nx.convert_node_labels_to_integers(nx.grid_2d_graph(4, 4))]
PACKED = pack_with_attributes(GRAPHS)


def having(flag):
    return [name for name, path in PATHS.items() if getattr(resolve_name(path), flag)]


def fit_spec(name, **config):
    options = {} if name == "dcnn" else {"hidden_channels": 8, "dropout": 0.0}
    return replace(spec(PATHS[name], lr=1e-3, **config), options=options)


@pytest.mark.parametrize("name", PATHS)
def test_node_order_and_batch_mates_change_nothing(name):
    model, batch = build(name, PACKED)
    rng = np.random.default_rng(0)
    shuffled = [nx.relabel_nodes(g, dict(enumerate(rng.permutation(len(g))))) for g in GRAPHS]
    # The newcomer is larger than any graph that the network was sized for.
    others = pack_with_attributes([nx.wheel_graph(150), *shuffled[::-1]])
    logits = model(prepared_batch(others, model.preparation({})))
    assert logits.isfinite().all() and logits.std(dim=0).min() > 1e-4
    assert_close(logits[1:].flip(0), model(batch))


@pytest.mark.parametrize("name", having("merges_twins"))
def test_merged_twins_train_alike(name):
    model, batch = build(name, PACKED)
    merged = prepared_batch(PACKED, merge=True)
    assert len(merged.x) < len(batch.x) / 3
    model.train()
    losses = (model.loss(each, lambda logits: logits.sin().sum()) for each in (merged, batch))
    assert_close(*(with_gradients(model, loss) for loss in losses))


@pytest.mark.parametrize("name", having("capturable"))
def test_a_captured_fit_follows_the_plain_one(gpu, name):  # noqa: F811
    fast = run(fit_spec(name, epochs=2), engine(gpu))
    plain = run(fit_spec(name, epochs=2), engine(gpu, merge_twins=False, record=False))
    assert fast.recorded and not plain.recorded
    assert_close(outcome(fast), outcome(plain), rtol=0, atol=1e-4)


@pytest.mark.parametrize("name", ["muchgcn-mh", "diffpool", "ecc", "patchy-san"])
def test_a_batch_can_run_one_graph_at_a_time(name, monkeypatch):
    kind, sizes = resolve_name(PATHS[name]), set()
    convert = kind.convert
    monkeypatch.setattr(passes, "PART_BYTES", 1)
    monkeypatch.setattr(
        kind, "convert", lambda m, b: sizes.add(len(b.segments.ptr)) or convert(m, b)
    )
    assert run(fit_spec(name, epochs=1)).status == "done"
    assert sizes == {2}


@pytest.mark.parametrize(
    ("name", "options"),
    [("muchgcn-mh", {"num_layers": 3}), ("muchgcn-h", {}), ("muchgcn-m", {}), ("diffpool", {})],
)
def test_the_memory_estimate_covers_what_the_backward_pass_keeps(name, options):
    graphs = [nx.path_graph(size) for size in (300, 20, 90)]
    model, batch = build(name, pack_with_attributes(graphs), hidden_channels=32, **options)
    storages = {}

    def keep(tensor):
        storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        loss = model.train().loss(batch, torch.sum)
    assert loss.requires_grad
    in_single_precision = sum(storages.values()) / 2
    assert 1 < model.graph_bytes(np.array([300, 20, 90])).sum() / in_single_precision < 4
