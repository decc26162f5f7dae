import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from cosgnn.ops.cpu.matmul import bind_matmul


@settings(max_examples=150)
@given(
    rows=st.sampled_from([0, 1, 5, 6, 7, 97, 200]),
    depth=st.sampled_from([0, 1, 7, 64, 513, 700]),
    columns=st.sampled_from([1, 16, 20, 37, 48, 49, 64, 65, 112, 128]),
    transposed=st.tuples(st.booleans(), st.booleans()),
)
def test_product_is_exact_and_stays_in_its_output(rows, depth, columns, transposed):
    rng = np.random.default_rng(0)
    a, b = (
        rng.integers(-4, 5, (2, *shape)).astype(np.float32)
        for shape in ((rows, depth), (depth, columns))
    )
    a, b = (x.mT.copy().mT if flip else x for x, flip in zip((a, b), transposed, strict=True))
    canvas = np.full((rows + 8, 2, columns + 3), 0.5, np.float32).transpose(1, 0, 2)
    expected = canvas.copy()
    expected[:, 1 : rows + 1, 1 : columns + 1] = a.astype(int) @ b.astype(int)
    bind_matmul(a, b, canvas[:, 1 : rows + 1, 1 : columns + 1])()
    np.testing.assert_array_equal(canvas, expected)
