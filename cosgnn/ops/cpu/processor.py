"""What the processor that Numba compiles for can do."""

from numba import config
from numba.core.codegen import get_host_cpu_features

_FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(
    ","
)

HAS_AVX512 = "+avx512f" in _FEATURES
# Intel's processors have the same instruction, but run it at a lower rate. Only AMD's have SSE4a.
HAS_FAST_BF16 = {"+avx512bf16", "+sse4a"} <= set(_FEATURES)
