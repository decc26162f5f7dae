"""Which arguments, settings and hooks of a user's model a sweep takes, and which it refuses."""

import json
import sys
from types import ModuleType
from typing import ClassVar

import pytest
import torch
from torch import nn
from torch_geometric.nn import global_add_pool

import bench
from bench.custom.attributes import check_attributes
from bench.data.training_data import load_datasets
from bench.fits import SearchKey
from bench.study.plan import make_plan
from bench.study.trial_batch import try_own_methods
from cosgnn.errors import InputError
from cosgnn.nn.models.gcn import GCN
from cosgnn.nn.pyg.signatures import Constructor
from cosgnn.training.model.building import find_network
from search_spaces.study import load_study
from tests.export.support import assert_as_in_run, small_dataset, sweep


class Net(nn.Module):
    def __init__(self, in_channels, num_classes, out_dim=16):
        super().__init__()
        self.body, self.head = nn.Linear(in_channels, out_dim), nn.Linear(out_dim, num_classes)

    def forward(self, data):
        return self.head(global_add_pool(self.body(data.x), data.batch))


def taking(arguments, **members):
    """A class whose constructor has these arguments."""
    return type("Own", (Net,), {"__init__": eval(f"lambda self, {arguments}: None"), **members})


@pytest.fixture
def plan(monkeypatch):
    def make(kind, **study):
        kind.__module__, kind.__qualname__ = "own_models", "Own"
        monkeypatch.setitem(sys.modules, "own_models", module := ModuleType("own_models"))
        module.Own = kind
        return make_plan(
            load_study(serial=True, methods="own_models:Own", datasets="demo-cycles", **study)
        )

    return make


def try_out(plan):
    data = load_datasets(plan.study, lambda *_: None)
    try_own_methods(plan, data, [SearchKey(*row, "demo-cycles", 0) for row in plan.rows])


@pytest.mark.parametrize(
    ("arguments", "space", "sized"),
    [
        ("num_classes, out_dim=128", {}, "num_classes"),
        ("out_dim=128, num_classes=2", {}, "num_classes"),
        ("out_channels, num_classes", {}, "num_classes"),
        ("out_channels, out_dim=128", {}, "out_channels"),
        ("num_classes, num_tasks=1", {}, "num_classes"),
        ("in_dim=7, out_dim=2", {}, "in_dim out_dim"),
        ("in_channels, num_features=64, node_dim=32", {}, "in_channels"),
        ("num_edge_features=4, edge_dim=32", {}, "num_edge_features"),
        ("dataset, out_dim=128, edge_dim=None", {}, "edge_dim"),
        ("args, out_dim, num_features=7", {}, "out_dim num_features"),
        ("nfeat, edge_features=False, deg=3", {}, "nfeat"),
        ("out_dim, num_classes=2", {"out_dim": [8]}, "num_classes"),
        ("out_channels, node_dim=64", {"node_dim": [8]}, "out_channels"),
    ],
)
def test_each_size_goes_to_one_argument(arguments, space, sized):
    constructor = Constructor(taking(arguments, search_space=space))
    assert not constructor.ambiguity
    assert set(constructor.sizes) == set(sized.split())


@pytest.mark.parametrize(
    ("arguments", "space", "told"),
    [
        ("out_dim, num_classes=2", {}, "'out_dim' and 'num_classes', and each could be"),
        ("out_dim, output_size", {}, "each could be the data's out_channels"),
        ("num_classes=2, num_tasks=1", {}, "each could be"),
        ("out_channels, num_classes", {}, "needs a value for 'out_channels'"),
        ("num_classes", {"num_classes": [2, 3]}, "the data decides num_classes"),
        ("args", {"in_channels": 5}, "the data decides in_channels"),
        ("nhid=4", {"nhid": 4, "hidden_channels": 8}, "also given as hidden_channels"),
        ("cosine=False", {"cosine": [True, False]}, "setting of the training loop"),
        ("width=4, **kwargs", {"widht": 8}, r"\*\*kwargs, which Own never reads.*'width'"),
        ("width=4", {"without_statistics": "node:degree"}, "reads no statistics"),
        ("width=4", {"lr_step": 10}, "lr_decay is 1"),
    ],
)
def test_an_unclear_or_idle_setting_is_refused(plan, arguments, space, told):
    with pytest.raises(InputError, match=told):
        plan(taking(arguments, search_space=space))


def test_a_study_sets_a_width_that_is_named_like_a_size_but_no_size(plan):
    assert plan(taking("num_classes, out_dim=4"), space={"out_dim": 9}).spaces["own"].first == {
        "out_dim": 9
    }
    for kind in (taking("out_channels"), type("Own", (GCN,), {})):
        with pytest.raises(InputError, match="data decides"):
            plan(kind, space={"out_channels": 9})


def test_quoted_values_are_numbers_unless_the_model_takes_text(plan):
    kind = taking("width=4, bias=True, layers='1', mode=None", search_space={"mode": ["1", "2"]})
    space = {"width": "64", "bias": "false", "layers": "3"}
    first = plan(kind, space=space).spaces["own"].first
    assert first == {"width": 64, "bias": False, "layers": "3", "mode": "1"}


def test_the_width_is_kept_and_an_export_that_had_it_wrong_still_loads(tmp_path, monkeypatch):
    def export(name):
        sweep(tmp_path / name, [f"{__name__}:Net"], epochs=1)
        bench.export_model(tmp_path / name, out=tmp_path / f"{name}.m", fold=0, data=dataset)
        return tmp_path / f"{name}.m"

    def width(folder):
        predictor = bench.load_model(folder, Net)
        assert_as_in_run(predictor, folder.with_suffix(""), dataset)
        return predictor._model.models[0]._model.network.module.body.out_features

    dataset = small_dataset()
    assert width(export("new")) == 16
    with monkeypatch.context() as patch:
        constructor = find_network(f"{__name__}:Net").constructor
        patch.setattr(constructor, "sizes", constructor.all_aliases)
        old = export("old")
    description = json.loads((old / "model.json").read_text())
    del description["members"][0]["sizes"]["arguments"]
    (old / "model.json").write_text(json.dumps(description))
    assert width(old) == 2


@pytest.mark.parametrize(
    ("base", "members", "told"),
    [
        (Net, {"configure_optimizer": lambda self: None}, "calls configure_optimizers"),
        (GCN, {"configure_optimisers": lambda self: None}, "misspelling of configure_optimizers"),
        (Net, {"criterion": nn.L1Loss(), "fit": lambda self: self.criterion}, "method loss"),
        (GCN, {"training_step": lambda *_: 0}, "the task's loss"),
        (Net, {"pre_transform": nn.Identity()}, "a plain module's transform"),
        (Net, {"tranform": nn.Identity()}, "misspelling of transform"),
        (Net, {"transform": [nn.Identity()]}, "must take one Data"),
        (Net, {"transform": lambda self, data: data}, "must take one Data"),
        (GCN, {"transform": nn.Identity()}, "Only a plain module"),
        (Net, {"capturable": True}, "Only a subclass of GraphNetwork"),
        (GCN, {"raw_labels": True}, "Only a plain module"),
        (GCN, {"merge_twins": False}, "misspelling of merges_twins"),
        (Net, {"use_structure": True}, "misspelling of uses_structure"),
        (Net, {"SEARCHSPACE": {}}, "misspelling of search_space"),
    ],
)
def test_a_hook_without_effect_is_refused(plan, base, members, told):
    with pytest.raises(InputError, match=told):
        plan(type("Own", (type("Parent", (base,), members),), {}))


def test_the_hooks_of_a_plain_module_are_accepted():
    hooks = {"loss": lambda self, output, target: 0, "configure_optimizers": lambda self: None}
    check_attributes(type("Own", (Net,), hooks | {"transform": nn.Identity(), "transforms": []}))


def penalty(model, outputs):
    return model.loss(outputs)


def test_a_model_may_use_such_names_itself(plan):
    class Own(Net):
        pre_transform, capturable = None, False

        def __init__(self, in_channels, num_classes, **options):
            super().__init__(in_channels, num_classes, **options)
            self.criterion = nn.Identity()

        def transform(self, x):
            return x.tanh()

        def loss(self, outputs):
            return outputs.square().mean()

        def forward(self, data):
            outputs = torch.stack([self.transform(row) for row in super().forward(data)])
            return outputs, penalty(self, outputs)

    Own.search_space = {"out_dim": [4, 8]}
    try_out(plan(Own))


def test_what_only_a_built_model_shows_is_refused_on_the_trial_batch(plan):
    class Late(Net):
        def __init__(self, in_channels, num_classes):
            super().__init__(in_channels, num_classes)
            self.raw_labels = True

    class Bundled(Net):
        def __init__(self, args):
            super().__init__(args.num_features, args.num_classes, args.out_dim)

    class Idle(Bundled):
        search_space: ClassVar = {"out_dim": 8, "depth": [1, 2]}

    for kind, told in [
        (Late, "sets self.raw_labels"),
        (Bundled, "'num_classes' and 'out_dim'"),
        (Idle, "never reads depth"),
    ]:
        with pytest.raises(InputError, match=told):
            try_out(plan(kind))
