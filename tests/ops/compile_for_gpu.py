"""Compiles every kernel that the models launch, for an H100 that need not be there."""

from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import JITFunction

from cosgnn.nn.batch import from_pyg
from cosgnn.ops import backend
from cosgnn.training import self_check
from cosgnn.training.model.adam import FlatAdam
from cosgnn.training.model.building import find_network


def main():
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_target=lambda: GPUTarget("cuda", 90, 32),
            get_current_device=lambda: 0,
            get_current_stream=lambda device: 0,
        )
    )
    launch, compiled = JITFunction.run, set()

    def compile_only(kernel, *args, grid, warmup, **kwargs):
        assert launch(kernel, *args, grid=grid, warmup=True, **kwargs).asm["cubin"]
        compiled.add(kernel.__name__)

    JITFunction.run = compile_only
    backend._LAUNCHERS["cpu"] = lambda name, arguments: [
        backend._run(kernels, name, arguments) for kernels in ("cuda", "cpu")
    ]

    class Graph(dict):
        __getattr__ = dict.get

    stats = {"node_stats": torch.ones(3, 7), "graph_stats": torch.ones(1, 6)}
    batch = from_pyg(Graph(x=torch.ones(3, 1), edge_index=torch.tensor([[0], [1]]), **stats))
    for path, readout in [
        ("nn.models.cos_gin:CoSGIN", "max"),
        ("nn.models.cos_gcn:CoSGCN", "mean"),
        ("nn.models.sage:GraphSAGE", "sum"),
        ("nn.models.gat:GAT", "max"),
        ("nn.models.cos_sage:CoSSAGE", "sum"),
        # Triton compiles again for a single channel, which MVPool's scores have.
        ("augment.networks:MVPoolGAT", "max"),
    ]:
        model = find_network(f"cosgnn.{path}")(1, readout=readout)
        optimiser = FlatAdam(model)
        optimiser.backward(model(batch).sum())
        optimiser.step()
        model.eval()(batch)
    list(self_check._use_kernels(self_check._store(torch.device("cpu"))))
    print(*sorted(compiled))


if __name__ == "__main__":
    main()
