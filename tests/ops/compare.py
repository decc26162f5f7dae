import torch
from torch.testing import assert_close


def assert_same_function(ours, oracle, *inputs, device, tolerance=2e-5):
    """Compare outputs and gradients: ours in single precision, the oracle in double."""
    mine = [x.float().to(device).requires_grad_() for x in inputs]
    theirs = [x.float().double().requires_grad_() for x in inputs]
    actual, expected = ours(*mine), oracle(*theirs)
    probe = torch.randn(expected.shape, generator=torch.Generator().manual_seed(0))
    pairs = zip(
        [actual, *torch.autograd.grad(actual, mine, probe.to(device))],
        [expected, *torch.autograd.grad(expected, theirs, probe.double())],
        strict=True,
    )
    for got, wanted in pairs:
        scale = max(wanted.abs().max().item(), 1.0)
        assert_close(got.cpu().double(), wanted, rtol=0, atol=tolerance * scale)


def randn(*shape, seed=1):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))
