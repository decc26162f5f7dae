"""Sweeps on a cluster whose nodes see none of the driver's files, our own code included."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import bench
from cosgnn.data.loading import load_dataset
from tests.bench.support import (
    ALPHA,
    ROOT,
    TOYS,
    Driver,
    assert_same_run,
    recorded,
    started,
    unshare,
    write_study,
    write_tu,
)

pytestmark = pytest.mark.ray


class Cluster:
    def __init__(self, folder):
        self.private, self.log = folder / "driver", folder / "toy.log"
        self.private.mkdir()
        self.variables = {
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            # The driver's own sockets stay on loopback too.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "TOY_LOG": str(self.log),
            "TOY_SECONDS": "0.1",
        }
        hidden = [self.private, *(ROOT / name for name in ("bench", "cosgnn", "search_spaces"))]
        self.host = subprocess.Popen(
            [
                *unshare("--mount"),
                sys.executable,
                Path(__file__).with_name("cluster_host.py"),
                *hidden,
            ],
            env=os.environ | self.variables | {"COSGNN_CACHE": str(folder / "node-cache")},
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.address = json.loads(self.host.stdout.readline())
        self.nodes, self.drivers = set(), []

    def _tell(self, command):
        print(json.dumps(command), file=self.host.stdin, flush=True)
        return json.loads(self.host.stdout.readline())

    def add_node(self, **arguments):
        self.nodes.add(node := self._tell(arguments))
        return node

    def kill_node(self, node):
        self.nodes.remove(self._tell(node))

    def sweep(self, *arguments, **variables):
        command = ["sweep", *arguments, "--address", self.address]
        self.drivers.append(Driver(command, self.private, **self.variables | variables))
        return self.drivers[-1]

    def clear(self):
        while self.drivers:
            self.drivers.pop().kill()
        for node in list(self.nodes):
            self.kill_node(node)
        self.log.unlink(missing_ok=True)


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.host.communicate()


@pytest.fixture
def cluster(head):
    yield head
    head.clear()


def test_a_sweep_survives_losing_a_node_and_its_driver_and_equals_serial(cluster):
    folder, run = cluster.private, cluster.private / "run"
    # The user's method is in two files, neither of which the nodes can see.
    shutil.copy(TOYS, folder / "travelling_toys.py")
    (folder / "travelling_method.py").write_text(
        "from bench import Method\n"
        "from travelling_toys import ToyTrainer\n"
        "own = Method(name='own', trainer=f'{__name__}:ToyTrainer', cost=9)\n"
    )
    write_tu(folder, "X", load_dataset("demo-cycles"))
    real = {"lr": [0.01, 0.003, 0.001], "dropout": [0.0, 0.5], "hidden_channels": 16}
    toy = {"x": list(range(30))}
    study = write_study(
        folder / "study.yaml",
        methods=["travelling_method.py:own", "cos-gcn"],
        datasets=["./X"],
        space={"methods": {"own": toy, "cos-gcn": real}},
        trials=24,
        epochs=10,
        device="cpu",
    )
    first = cluster.add_node(num_cpus=1)
    driver = cluster.sweep(study, "--out", run)
    driver.wait_until(lambda: len(recorded(run)) >= 4)
    cluster.kill_node(first)
    before = len(recorded(run))

    second = cluster.add_node(num_cpus=1)
    # Only the toy logs its node, and a whole round of the other method's fits may come first.
    driver.wait_until(lambda: str(second) in {line["node"] for line in started(cluster.log)})
    driver.wait_until(lambda: len(recorded(run)) >= before + 12)
    driver.process.kill()
    driver.wait(-signal.SIGKILL)
    assert len(recorded(run)) < 3 * (24 + 6)
    assert {line["node"] for line in started(cluster.log)} == {str(first), str(second)}

    assert cluster.sweep(study, "--out", run).wait().stderr == ""
    bench.sweep(study, out=folder / "serial", serial=True, report=False)
    assert_same_run(run, folder / "serial")


def test_gpus_are_used_without_flags_shared_on_request_and_may_join_late(cluster, tmp_path):
    study = write_study(cluster.private / "gpu.yaml", folds=10, trials=60, sampler="random")
    cluster.add_node(num_cpus=4, num_gpus=1)
    cluster.sweep(study, "--trials", 1, "--out", "whole").wait()
    assert {(x["device"], x["share"], x["gpus"]) for x in started(cluster.log)} == {
        ("cuda", 1, "0")
    }
    assert len({line["pid"] for line in started(cluster.log)}) == 1
    cluster.log.unlink()

    def workers():
        found = defaultdict(set)
        for line in started(cluster.log):
            assert (line["device"], line["share"]) == ("cuda", 0.5)
            found[line["node"], line["gpus"]].add(line["pid"])
        return sorted(map(len, found.values()))

    driver = cluster.sweep(study, "--gpus-per-bundle", 0.5, "--out", "halves")
    driver.wait_until(lambda: workers() == [2])
    cluster.add_node(num_cpus=1, num_gpus=1)
    driver.wait_until(lambda: workers() == [1, 2])


def test_methods_without_a_gpu_run_on_the_cores_beside_it(cluster):
    methods = [ALPHA, f"{TOYS}:plain"]
    study = write_study(cluster.private / "mixed.yaml", methods=methods, folds=10, trials=60)
    cluster.add_node(num_cpus=3, num_gpus=1)

    def workers():
        lines = started(cluster.log)
        return sorted(kind for *kind, _ in {(x["key"][2:7], x["device"], x["pid"]) for x in lines})

    driver = cluster.sweep(study, "--out", "mixed")
    driver.wait_until(lambda: workers() == [["alpha", "cuda"], ["plain", "cpu"], ["plain", "cpu"]])


def test_what_no_node_can_supply_and_a_wrong_token_are_refused(cluster):
    study = write_study(cluster.private / "refused.yaml")
    cluster.add_node(num_cpus=1)
    cluster.add_node(num_cpus=1)
    message = cluster.sweep(study, "--cpus-per-bundle", 2, "--out", "no").wait(2).stderr
    assert "asks for 2 CPU and 0 GPU" in message
    assert "2 with 1 CPU and 0 GPU" in message
    message = cluster.sweep(study, "--out", "no", RAY_AUTH_TOKEN="wrong").wait(2).stderr
    assert message.startswith("Error: ")
    assert "RAY_AUTH_TOKEN" in message
    assert not (cluster.private / "no").exists()


def test_an_address_where_nothing_answers_is_refused(cli, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        ended = cli(
            "sweep", write_study(tmp_path / "s.yaml"), "--address", address, "--out", tmp_path / "r"
        )
    assert ended.code == 2
    assert f"No Ray cluster answers at {address}" in ended.stderr
