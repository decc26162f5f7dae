from unittest.mock import patch

import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import Batch, Data

import bench
from bench.methods import METHODS
from bench.study.plan import make_plan
from cosgnn import AddStructure, CoSGCN
from cosgnn.data.edge_features import edges_into_nodes
from cosgnn.data.splits import Split
from cosgnn.errors import InputError
from cosgnn.training.engine import Engine
from cosgnn.training.scorers import ClassScorer
from cosgnn.training.spec import FitSpec, TrainConfig
from search_spaces.space import family_entries
from search_spaces.study import load_study
from tests.export import models
from tests.export.support import MODELS, assert_as_in_run, small_dataset, sweep

SOURCE = """
from torch import nn
from torch_geometric.nn import global_add_pool

class Net(nn.Module):
    search_space = {"width": [4, 8]}

    def __init__(self, in_channels, out_channels, width):
        super().__init__()
        self.head = nn.Linear(in_channels, out_channels)

    def forward(self, data):
        return self.head(global_add_pool(data.x, data.batch))
"""


def trainer_of(name, dataset, **options):
    split = Split(train=np.arange(18), validation={}, test={})
    spec = FitSpec(
        key="", network=f"{MODELS}:{name}", options=options, split=split,
        config=TrainConfig(), seed=0,
    )  # fmt: skip
    engine = Engine(dataset.graphs, dataset.labels, ClassScorer(2))
    return (trainer := engine.trainer(spec)), trainer.store


@pytest.mark.parametrize(
    "name",
    [
        "Plain",
        "Tensors",
        "FromDataset",
        "FromArguments",
        "Lazy",
        "Bonds",
        "Embedded",
        "Statistics",
        "CoSPlainGCN",
        "Fast",
    ],
)
def test_each_style_is_swept_exported_and_loaded(name, tmp_path):
    # Six training graphs in batches of five leave one graph for the last.
    sweep(tmp_path / "run", [f"{MODELS}:{name}"], space={"batch_size": 5, "base": "default"})
    exported = bench.export_model(
        tmp_path / "run", out=tmp_path / "m", fold=0, data=small_dataset()
    )
    assert exported.reproduced
    predictor = bench.load_model(tmp_path / "m", getattr(models, name))
    assert_as_in_run(predictor, tmp_path / "run", small_dataset())


def test_it_gets_the_batch_that_pyg_would_collate():
    dataset, chosen = small_dataset(), np.array([7, 0, 12])
    (trainer, store), seen = trainer_of("Plain", dataset, hidden_channels=4), []
    trainer.model.network.module.register_forward_pre_hook(
        lambda _, __, inputs: seen.append(inputs["data"]), with_kwargs=True
    )
    trainer.model(store.exact_batch(chosen))

    def standard(values):
        return (values - values.mean(0)) / values.std(0)

    g = dataset.graphs
    x = np.hstack([standard(g.node_attributes), np.eye(3)[g.node_labels[:, 0]]])
    edge_attr = np.hstack([standard(g.edge_attributes), np.eye(5)[g.edge_labels[:, 0]]])
    edge_index = np.stack([np.repeat(np.arange(g.num_nodes), np.diff(g.edge_ptr)), g.neighbours])
    whole = Data(torch.tensor(x).float(), torch.tensor(edge_index), torch.tensor(edge_attr).float())
    graphs = [whole.subgraph(torch.arange(*g.node_ptr[i : i + 2])) for i in chosen]
    assert isinstance(seen[0], Batch)
    assert_close(seen[0].to_dict(), Batch.from_data_list(graphs).to_dict())
    assert_close([d.to_dict() for d in seen[0].to_data_list()], [d.to_dict() for d in graphs])


def test_raw_labels_leave_out_the_edges_that_were_folded_into_the_nodes():
    dataset = small_dataset()
    trainer, store = trainer_of("Embedded", edges_into_nodes(dataset))
    batch = trainer.model.network._pyg_batch(trainer.model.encode(store.exact_batch(np.arange(18))))
    np.testing.assert_array_equal(batch.x, dataset.graphs.node_labels)
    np.testing.assert_array_equal(batch.edge_attr, dataset.graphs.edge_labels)


def test_a_returned_scalar_joins_the_loss():
    trainer, store = trainer_of("Lazy", small_dataset())
    batch = trainer.model.encode(store.exact_batch(np.arange(4)))
    network = trainer.model.network
    penalty = network.module.conv(batch.x, batch.edges()[0]).square().mean()
    assert_close(network.loss(batch, torch.sum), network(batch).sum() + penalty)


def test_a_lone_graph_leaves_batch_norm_training():
    trainer, store = trainer_of("Plain", small_dataset(), hidden_channels=4)
    norm = trainer.model.train().network.module.norm
    trainer.model(store.exact_batch(np.arange(1)))
    trainer.model(store.exact_batch(np.arange(3)))
    assert norm.training and norm.num_batches_tracked == 1


def test_the_cos_scheme_around_gcnconv_is_cos_gcn():
    generic, shipped = models.CoSPlainGCN(3, 8), CoSGCN(3, 8, norm=True)
    shipped.load_state_dict(generic.state_dict(), strict=False)
    for layer, linear in zip(shipped.layers, generic.linears, strict=True):
        layer.linear = linear
    edges = [torch.randint(9, (2, 14), generator=torch.manual_seed(seed)) for seed in range(4)]
    batch = Batch.from_data_list([AddStructure()(Data(torch.rand(9, 3), e)) for e in edges])
    assert_close(generic.eval()(batch), shipped.eval()(batch))


def test_its_space_is_the_shared_axes_that_it_takes_then_its_own_then_the_studys(home):
    def axes(method, **options):
        plan = make_plan(load_study(methods=[method], datasets=["demo-cycles"], **options))
        return {name: space.describe() for name, space in plan.spaces.items()}

    default = axes(f"{MODELS}:Tensors")["tensors"]
    assert sorted(default) == ["averaging", "batch_size", "hidden_channels", "lr", "patience"]
    assert axes(f"{MODELS}:FromArguments")["from-arguments"]["hidden_channels"] == [8, 4]
    own = {"methods": {"from-arguments": {"nhid": 5}}}
    assert axes(f"{MODELS}:FromArguments", space=own) == {
        "from-arguments": {"hidden_channels": [5]}
    }
    with pytest.raises(InputError, match="no setting 'hiden'"):
        axes(f"{MODELS}:Tensors", space={"hiden": 5})
    (home / "taken.py").write_text(SOURCE.replace("Net", "GIN"))
    assert list(axes("taken.py:GIN")) == ["own-gin"]
    assert list(axes(f"{MODELS}:CoSPlainGCN")) == ["cos-plain-gcn"]


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("from torch import", "from torhc import", ['net.py", line 2', "No module named 'torhc'"]),
        ("data):", "data)", ['net.py", line 12', "SyntaxError"]),
        ("data.x,", "data.features,", ['net.py", line 13, in forward', "AttributeError"]),
        ("Linear(in_channels,", "Linear(in_channels + (width > 4),", ["width=8", "line 13"]),
        ("global_add_pool(data.x, data.batch)", "data.x", ["Pool the nodes"]),
        ("in_channels, out_channels)", "in_channels, 7)", ["returned [2, 7]", "= [2, 2]"]),
        ("data.batch))", "data.batch)).softmax(-1)", ["Remove the softmax"]),
        ("self, data", "self, x, edge_index, pos", ["takes 'pos'"]),
        ("width):", "width, depth):", ["needs a value for 'depth'"]),
        ("Net(nn.Module)", "Net", ["subclass of torch.nn.Module"]),
    ],
)
def test_a_mistake_stops_the_sweep_before_it_starts(old, new, told, home, cli):
    (home / "net.py").write_text(SOURCE.replace(old, new))
    outcome = cli("sweep", "--methods", "net.py:Net", "--datasets", "demo-cycles", "--out", "run")
    assert outcome.code == 2
    for words in told:
        assert words in outcome.stderr
    assert "cosgnn/training" not in outcome.stderr
    assert not (home / "run").exists()


@pytest.mark.filterwarnings("ignore::cosgnn.gpu.verdict.SlowerPathWarning")
def test_an_export_relies_on_no_claim_that_its_fit_found_false(tmp_path):
    from tests.training.test_claims import CountsRows

    sweep(tmp_path / "run", ["tests.training.test_claims:CountsRows"], ["demo-cycles"])
    bench.export_model(tmp_path / "run", out=tmp_path / "m", fold=0)
    predictor = bench.load_model(tmp_path / "m", CountsRows)
    assert not predictor.description.members[0].merges_twins
    assert_as_in_run(predictor, tmp_path / "run", "demo-cycles")


def test_a_stored_model_keeps_a_name_that_has_been_shipped_since(tmp_path):
    (tmp_path / "earlier.py").write_text(SOURCE.replace("Net", "GINE"))
    path, run, data = f"{tmp_path}/earlier.py:GINE", tmp_path / "run", small_dataset()
    # Unlike monkeypatch, this also restores the order of the names, which other tests rely on.
    with patch.dict(METHODS), patch.dict(family_entries()):
        del METHODS["gine"], family_entries()["gine"]
        before = sweep(run, [path], [data]).fits
    after = sweep(run, [path], [data], trials=2).fits
    assert set(after.method) == {"gine"} and len(after) == 2 * len(before)
    assert bench.export_model(run, out=tmp_path / "model", data=data).reproduced
    assert bench.load_model(tmp_path / "model", model=path).description.method == "gine"
    with pytest.raises(InputError, match="gine is your own model"):
        sweep(run, ["gine"], [data])
    with pytest.raises(InputError, match="Your class is called own-gine"):
        sweep(tmp_path / "new", [path], [data], space={"methods": {"gine": {"width": 2}}})
