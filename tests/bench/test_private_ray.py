"""How the product's own Ray starts its workers."""

import os
import sys

import psutil
import pytest
import ray

from bench.execution.cluster import private_ray
from tests.bench.support import PATIENCE, started, toy_sweep

pytestmark = [pytest.mark.ray, pytest.mark.skipif(sys.platform != "linux", reason="forks on Linux")]


def fork_servers():
    return [p for p in psutil.Process().children() if "fork_server" in " ".join(p.cmdline())]


def test_workers_are_forks_unless_they_have_an_environment_or_the_server_is_gone():
    @ray.remote(num_cpus=0)
    class Probe:
        def look(self):
            return os.getppid(), "cosgnn.data.motif" in sys.modules, os.environ.get("COLOUR")

    def look(**options):
        probe = Probe.options(**options).remote()
        return ray.get(probe.look.remote(), timeout=PATIENCE)

    with private_ray(1, 0, ["cosgnn.data.motif"]):
        (server,) = fork_servers()
        assert look() == (server.pid, True, None)
        assert look(runtime_env={"env_vars": {"COLOUR": "red"}})[1:] == (False, "red")
        server.kill()
        assert look()[1:] == (False, None)


def test_a_sweep_trains_in_forks(tmp_path, log):
    toy_sweep(tmp_path / "run", serial=False, workers=1)
    assert {line["parent"] for line in started(log)}.isdisjoint(
        int(line["node"]) for line in started(log)
    )
    assert started(log)
    assert not fork_servers()
