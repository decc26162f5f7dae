"""A replayed step computes the bits of an eager one, and what cannot be replayed is refused."""

import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from bench.methods import METHODS
from bench.methods.neural import divide
from cosgnn.gpu.levels import Level
from cosgnn.structure.compute import compute_structure
from cosgnn.training.device import streams
from cosgnn.training.device.recording.recorder import record
from cosgnn.training.device.recording.tape import Buffer, Tape
from cosgnn.training.engine import Engine
from cosgnn.training.metrics import METRICS
from cosgnn.training.model import inference
from cosgnn.training.model.building import find_network
from cosgnn.training.scorers import AnomalyScorer, ClassScorer
from cosgnn.training.spec import FitSpec, TrainConfig
from search_spaces.space import load_spaces
from tests.training.fits import GRAPHS, LABELS, SPLIT, engine, outcome, run, spec, trained

CPU = torch.device("cpu")
RECORDABLE = [
    name
    for name, method in METHODS.items()
    if method.trainer.endswith("NeuralTrainer") and find_network(method.network).capturable
]
structure = cache(lambda: compute_structure(GRAPHS))


def default_fit(name, device, **engine_options):
    """The method's first default configuration, made small."""
    config = load_spaces("default").of(name).first
    config |= {k: v for k, v in {"hidden_channels": 16, "batch_size": 6}.items() if k in config}
    training, options = divide(config)
    anomaly = "anomaly" in METHODS[name].target_kinds
    labels = LABELS * (np.arange(len(LABELS)) >= len(SPLIT.train)) if anomaly else LABELS
    scorer = AnomalyScorer(1, METRICS["auroc"]) if anomaly else ClassScorer(2, METRICS["auroc"])
    on = Engine(GRAPHS, labels, scorer, structure(), device, **engine_options)
    training |= {"epochs": 3}
    fit = FitSpec(
        key="", network=METHODS[name].network, options=options, split=SPLIT,
        config=TrainConfig(**training), seed=1,
    )  # fmt: skip
    return run(fit, on)


def test_most_methods_are_recordable():
    assert len(RECORDABLE) >= 40


@pytest.mark.parametrize("name", RECORDABLE)
def test_replayed_curves_equal_eager_ones_on_a_cpu(name, monkeypatch):
    refusals, real = [], streams.Stream.record

    def noting(stream, step):
        refusals.append(replay := real(stream, step))
        return replay

    monkeypatch.setattr(streams.Stream, "record", noting)
    replayed = default_fit(name, "cpu")
    monkeypatch.setattr(streams.Stream, "replays", False)
    eager = default_fit(name, "cpu")
    assert replayed.recorded and not eager.recorded
    assert all(map(callable, refusals))
    assert outcome(replayed) == outcome(eager)


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.filterwarnings("error::cosgnn.gpu.verdict.SlowerPathWarning")
@pytest.mark.parametrize("name", RECORDABLE)
def test_replayed_curves_equal_eager_ones_on_a_gpu(name):
    replayed, eager = default_fit(name, "cuda"), default_fit(name, "cuda", level=Level.KERNELS)
    assert replayed.recorded and not eager.recorded
    assert outcome(replayed) == outcome(eager)


def test_a_step_too_large_for_the_arena_runs_eagerly_with_the_same_bits(monkeypatch):
    replayed = run(spec())
    monkeypatch.setattr(streams, "CPU_ARENA_BYTES", 1000)
    eager = run(spec())
    assert replayed.recorded and not eager.recorded
    assert outcome(replayed) == outcome(eager)


@pytest.mark.parametrize("embeddings", [False, True])
def test_prediction_replays_and_equals_one_plain_batch(gpu, monkeypatch, embeddings):
    _, trainer = trained(engine(gpu), spec("cos-gin"))
    graphs, bound, bind = np.arange(GRAPHS.num_graphs), [], Tape.bind
    monkeypatch.setattr(inference, "BATCH_ROWS", 32 if gpu == "cpu" else 1)
    monkeypatch.setattr(Tape, "bind", lambda *a: bound.append(1) or bind(*a))
    predicted, embedded = np.hsplit(inference.apply(trainer.model, trainer.store, embeddings), [2])
    assert bound
    with torch.no_grad():
        batch = trainer.model.encode(trainer.store.exact_batch(graphs))
        assert_close(predicted, trainer.model.network(batch).softmax(1).cpu().numpy())
        if embeddings:
            assert_close(embedded, trainer.model.network.embed(batch).cpu().numpy())


@pytest.mark.parametrize("name", ["dgcnn", "mvpool-gin", "rgin", "patchy-san"])
def test_prediction_replays_rightly_in_inference_mode(name, monkeypatch):
    fit = replace(spec(METHODS[name].network, epochs=1), options={})
    trainer = trained(engine(), fit)[1]
    expected = inference.apply(trainer.model, trainer.store)
    monkeypatch.setattr(inference, "BATCH_ROWS", 32)
    with torch.inference_mode():
        assert_close(inference.apply(trainer.model, trainer.store), expected)


OPERATIONS = [
    lambda a, b: a @ b,
    lambda a, b: a.T * b + 2,
    lambda a, b: (a + 1).mul_(b).tanh(),
    lambda a, b: torch.cat([a[:, :2], b[:, 2:]], dim=1),
    lambda a, b: a.sort(dim=0).values - b.amax(1),
    lambda a, b: torch.nn.functional.layer_norm(a, (4,), b[0]),
    lambda a, b: a.double().cumsum(0).float().where(b > 0, 0.5),
    lambda a, b: a[b.argmax(1)] + torch.arange(4),
    lambda a, b: a.new_zeros(4, 4).index_add(0, b.argmin(0), a),
    lambda a, b: a.T.reshape(2, 8).roll(1, 1).view(4, 4).clone().t_(),
    lambda a, b: torch.add(a.detach(), b.detach(), out=torch.empty(0)) * a,
    lambda a, b: a.abs().softmax(1) ** 2,
]


@given(st.lists(st.tuples(st.sampled_from(OPERATIONS), *[st.integers(0, 99)] * 2), max_size=12))
def test_any_program_and_its_gradient_replay_on_new_inputs(program):
    generator = torch.Generator().manual_seed(0)
    x, out = torch.randn(2, 4, 4, generator=generator).requires_grad_(), torch.zeros(3, 4, 4)

    def step():
        values = list(x)
        for operation, a, b in program:
            values.append(operation(values[a % len(values)], values[b % len(values)]))
        (gradient,) = torch.autograd.grad(values[-1].square().sum(), x)
        out.copy_(torch.cat([values[-1].detach()[None], gradient]))

    tape = record(step, CPU)
    x.data.normal_(generator=generator)
    tape.bind(torch.full((tape.size,), 255, dtype=torch.uint8))()
    replayed = out.clone()
    step()
    assert torch.equal(replayed, out)


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (lambda x: x.sum().item(), "values on the host"),
        (lambda x: bool(x.any()), "values on the host"),
        (lambda x: x.nonzero(), "shape of a result"),
        (lambda x: x[x > 0], "mask"),
        (lambda x: torch.nn.functional.dropout(x), "random generator"),
        (lambda x: x + torch.from_numpy(np.ones(3, np.float32)), "host's data"),
        (lambda x: x.to("meta"), "another device"),
        (lambda x: torch.ones(3).resize_(5), "resizes"),
    ],
)
def test_what_a_cuda_graph_cannot_hold_is_refused_and_still_runs(step, reason):
    x, runs = torch.ones(3), []
    assert reason in record(lambda: runs.append(step(x)), CPU)
    assert len(runs) == 1


@given(st.lists(st.tuples(st.sampled_from([0, 8, 512, 1000]), st.integers(0, 6)), max_size=30))
def test_buffers_that_live_together_never_overlap(lives):
    buffers = [Buffer(size, i // 2, i // 2 + span) for i, (size, span) in enumerate(lives)]
    tape = Tape([], buffers)
    for call in range(25):
        live = sorted((tape._starts[b], b.size) for b in buffers if b.first <= call <= b.last)
        ends = [0, *(start + size for start, size in live)]
        assert all(end <= start for end, (start, _) in zip(ends, live, strict=False))
        assert ends[-1] <= tape.size


def test_a_chain_of_results_needs_room_for_two():
    x = torch.ones(10_000)

    def step():
        y = x
        for _ in range(20):
            y = y + 1

    assert record(step, CPU).size < 2.1 * x.nbytes


def test_a_recorded_fit_imports_neither_torchs_compiler_nor_sympy():
    """Each would add a good part of a second to every worker's start."""
    script = (
        "import sys, numpy; from cosgnn.training import self_check as c; "
        "engine = c.Engine(c._graphs(), numpy.arange(48) % 2, c.ClassScorer(2)); "
        "(r,) = engine.run([c._spec('models.gin:GIN', 0, 2)]); "
        "print(r.recorded, {'sympy', 'torch._dynamo'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True set()\n"
