import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from cosgnn.ops.cpu.matmul import bind_matmul
from cosgnn.ops.cpu.processor import HAS_FAST_BF16


@settings(max_examples=150)
@given(
    rows=st.sampled_from([0, 1, 5, 6, 7, 97, 200]),
    depth=st.sampled_from([0, 1, 7, 64, 255, 513, 700]),
    columns=st.sampled_from([1, 16, 20, 37, 48, 49, 64, 65, 112, 128, 300]),
    transposed=st.tuples(st.booleans(), st.booleans()),
    bf16=st.booleans(),
)
def test_product_is_exact_and_stays_in_its_output(rows, depth, columns, transposed, bf16):
    """Small whole numbers are exact in bfloat16 too."""
    rng = np.random.default_rng(0)
    a, b = (
        rng.integers(-4, 5, (2, *shape)).astype(np.float32)
        for shape in ((rows, depth), (depth, columns))
    )
    a, b = (x.mT.copy().mT if flip else x for x, flip in zip((a, b), transposed, strict=True))
    canvas = np.full((rows + 8, 2, columns + 3), 0.5, np.float32).transpose(1, 0, 2)
    expected = canvas.copy()
    expected[:, 1 : rows + 1, 1 : columns + 1] = a.astype(int) @ b.astype(int)
    bind_matmul(a, b, canvas[:, 1 : rows + 1, 1 : columns + 1], bf16)()
    np.testing.assert_array_equal(canvas, expected)


@pytest.mark.skipif(not HAS_FAST_BF16, reason="this processor never rounds")
@pytest.mark.parametrize("transposed", [False, True])
def test_bf16_rounds_the_factors_as_torch_does_and_sums_in_float32(transposed):
    a, b = torch.randn(2, 1, 301, 301, generator=torch.Generator().manual_seed(0))
    a, out = a.mT if transposed else a, torch.empty_like(b)
    bind_matmul(a.numpy(), b.numpy(), out.numpy(), bf16=True)()
    expected = a.bfloat16().double() @ b.bfloat16().double()
    torch.testing.assert_close(out.double(), expected, rtol=0, atol=1e-4)
    assert (out - a @ b).abs().max() > 0.01
