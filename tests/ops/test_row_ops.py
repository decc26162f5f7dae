import pytest
import torch
from torch.nn.functional import batch_norm
from torch.testing import assert_close

from cosgnn import ops
from cosgnn.nn.blocks import NormRelu
from cosgnn.ops import cpu
from cosgnn.training.model.adam import FlatAdam
from tests.ops.compare import assert_same_function, randn


@pytest.mark.parametrize("streams", [1, 2])
@pytest.mark.parametrize(("rows", "inner", "outer"), [(9, 5, 3), (2100, 70, 65), (70, 1, 1)])
def test_linear_equals_block_diagonal_product(device, streams, rows, inner, outer):
    inputs = randn(rows, streams * inner), randn(streams, inner, outer, seed=2)
    assert_same_function(ops.linear, lambda x, w: x @ torch.block_diag(*w), *inputs, device=device)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(("rows", "channels", "relu"), [(5, 1, 1), (150, 66, 1), (40, 3, 0)])
def test_norm_equals_batch_norm_of_repeated_rows(device, training, rows, channels, relu):
    weight = (torch.arange(rows) % 3 + 1) * (torch.arange(rows) < 0.8 * rows)
    running = randn(3, channels, seed=3).abs() + 0.1
    running[2] = 10_000
    mine, theirs = running.clone().to(device), running[:2].double()
    first_copy = (weight.cumsum(0) - weight)[weight > 0]

    def ours(x, affine):
        norm = ops.norm_relu if relu else ops.batch_norm
        out = norm(x, weight.float().to(device), affine, mine, training)
        return out[: len(first_copy)]

    def oracle(x, affine):
        nodes = x.repeat_interleave(weight, 0)
        out = batch_norm(nodes, *theirs, *affine, training)[first_copy]
        return out.relu() if relu else out

    inputs = 2 * randn(rows, channels) + 1, randn(2, channels, seed=2)
    assert_same_function(ours, oracle, *inputs, device=device)
    assert_close(mine[:2].cpu(), theirs.float())


def test_norm_keeps_a_small_variance_beside_a_large_mean(device):
    x = (1000 + randn(2200, 2)).to(device)
    running = x.new_zeros(3, 2)
    ops.norm_relu(x, x.new_ones(len(x)), x.new_ones(2, 2), running, True)
    assert_close(running[1], x.double().var(0).float(), rtol=1e-3, atol=0)


def test_the_first_batches_count_equally_in_the_running_moments(device):
    ours, theirs = NormRelu(2).to(device), torch.nn.BatchNorm1d(2, momentum=None)
    for seed in range(4):
        x = 0.01 * randn(70, 2, seed=seed)
        theirs(x)
        ops.norm_relu(x.to(device), torch.ones(70, device=device), ours.affine, ours.running, True)
    expected = torch.stack([theirs.running_mean, theirs.running_var])
    assert_close(ours.running[:2].cpu(), expected, rtol=1e-3, atol=0)


def test_norm_of_a_single_node_is_its_shift(device):
    x, affine = randn(1, 3).to(device), torch.tensor([[2.0] * 3, [0.5] * 3], device=device)
    running = x.new_ones(3, 3)
    assert_close(ops.norm_relu(x, x.new_ones(1), affine, running, True), affine[1:])
    assert running.isfinite().all()


@pytest.mark.parametrize("rows", [7, 300])
def test_bias_relu_with_dropout(device, rows):
    key = torch.tensor([2**33 + 5])
    ones, mask = torch.ones(rows, 70), torch.empty(rows, 70)
    cpu.bias_relu(ones, torch.zeros(70), key, 2**22, 1 / 0.75, mask)
    assert_same_function(
        lambda x, bias: ops.bias_relu(x, bias, 0.25, key.to(device)),
        lambda x, bias: (x + bias).relu() * mask,
        randn(rows, 70),
        randn(70, seed=2),
        device=device,
    )


def test_dropout_keeps_its_mask_when_the_key_moves_on(device):
    key = torch.tensor([2**33 + 5], device=device)
    ones, mask = torch.ones(40, 70), torch.empty(40, 70)
    cpu.bias_relu(ones, torch.zeros(70), key.cpu(), 2**22, 1 / 0.75, mask)

    def ours(x, residual):
        out = ops.dropout(x, 0.25, key, residual)
        key.add_(1)
        return out

    inputs = randn(40, 70), randn(40, 70, seed=2)
    assert_same_function(ours, lambda x, residual: x * mask + residual, *inputs, device=device)


def test_dropout_masks_have_the_rate_and_are_independent():
    ones = torch.ones(400, 100)
    first, second = (ops.bias_relu(ones, ones[0] * 0, 0.3, torch.tensor([k])) == 0 for k in (7, 8))
    assert first.float().mean().item() == pytest.approx(0.3, abs=0.01)
    for other in (second, first.roll(1, 0), first.roll(1, 1)):
        assert (first & other).float().mean().item() == pytest.approx(0.09, abs=0.01)


def test_relu_does_not_hide_nan(device):
    x = torch.tensor([[1.0], [torch.nan]], device=device)
    assert ops.bias_relu(x, x.new_zeros(1))[1].isnan()
    assert ops.norm_relu(x, x.new_ones(2), x.new_ones(2, 1), x.new_ones(3, 1), True)[1].isnan()


@pytest.mark.parametrize(("clip", "kind"), [(0, "Adam"), (0.1, "Adam"), (0.1, "AdamW")])
def test_flat_adam_equals_torchs(device, clip, kind):
    ours, theirs = torch.nn.Linear(37, 31).to(device), torch.nn.Linear(37, 31).to(device)
    theirs.load_state_dict(ours.state_dict())
    flat = FlatAdam(ours)
    flat.set_rates(0.01, 0.1, decoupled=kind == "AdamW")
    reference = getattr(torch.optim, kind)(theirs.parameters(), lr=0.01, weight_decay=0.1)
    for step in range(6):
        x = randn(4, 37, seed=step).to(device)
        flat.backward(ours(x).square().mean())
        flat.step(clip)
        reference.zero_grad()
        theirs(x).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), clip or torch.inf)
        reference.step()
    assert_close(ours.state_dict(), theirs.state_dict())
