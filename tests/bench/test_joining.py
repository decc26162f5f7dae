"""Which Ray a sweep uses, and how code reaches a cluster's workers."""

import io
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from bench.execution.clusters import shipping
from bench.execution.connection import uses_cluster
from cosgnn.errors import InputError
from search_spaces.study import Study
from tests.bench.support import PATIENCE, ROOT, TOYS, assert_same_run, toy_sweep, write_study
from tests.bench.test_cluster import Cluster

CONNECTED = """
import sys, bench, ray
ray.init(sys.argv[1])
kept = ray.put("mine")
assert bench.sweep("study.yaml", out="run", report=False).complete
assert ray.get(kept) == "mine"
assert "bench.execution.private.ray_internals" not in sys.modules
"""


@pytest.mark.ray
def test_a_connected_process_sends_all_code_to_workers_that_lack_it(tmp_path):
    cluster = Cluster(tmp_path)
    try:
        cluster.add_node(num_cpus=1)
        shutil.copy(TOYS, cluster.private / "own_toys.py")
        write_study(cluster.private / "study.yaml", methods=["own_toys.py:alpha"], trials=2)
        path = os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", str(ROOT))])
        subprocess.run(
            [sys.executable, "-P", "-c", CONNECTED, cluster.address],
            cwd=cluster.private,
            env=os.environ | cluster.variables | {"PYTHONPATH": path},
            timeout=PATIENCE,
            check=True,
        )
    finally:
        cluster.host.communicate()
    toy_sweep(tmp_path / "serial", trials=2)
    assert_same_run(cluster.private / "run", tmp_path / "serial")


@pytest.mark.parametrize(
    ("variable", "options", "joins"),
    [
        ("", {}, False),
        ("127.0.0.1:6379", {}, True),
        ("auto", {}, True),
        ("http://127.0.0.1:8265", {}, False),
        ("auto", {"serial": True}, False),
        ("auto", {"address": "local"}, False),
        ("local", {"address": "auto"}, True),
    ],
)
def test_ray_address_names_the_cluster_unless_a_flag_does(monkeypatch, variable, options, joins):
    monkeypatch.setenv("RAY_ADDRESS", variable)
    assert uses_cluster(Study(methods=["gin"], datasets=["demo-cycles"], **options)) == joins


def test_an_address_of_ray_client_is_refused(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("RAY_ADDRESS", "ray://127.0.0.1:10001")
    ended = cli("sweep", write_study(tmp_path / "s.yaml"), "--out", tmp_path / "run")
    assert ended.code == 2
    assert "Ray Client" in ended.stderr and "ray job submit" in ended.stderr


def test_a_package_travels_without_what_it_ignores_and_up_to_a_size(tmp_path, monkeypatch):
    kept = ["own/.gitignore", "own/a.py", "own/sub/table.csv", "single.py"]
    left = ["own/runs/x", "own/sub/x.pt", "own/__pycache__/a.pyc", "own/env/pyvenv.cfg", "other.py"]
    for name in kept + left:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("runs/\n*.pt\n")
    paths = [tmp_path / "own", tmp_path / "single.py"]
    assert zipfile.ZipFile(io.BytesIO(shipping.pack(paths))).namelist() == kept
    monkeypatch.setattr(shipping, "MOST_BYTES", 100)
    (tmp_path / "own/sub/table.csv").write_bytes(bytes(100))
    with pytest.raises(InputError, match=r"largest file is .*table\.csv"):
        shipping.pack(paths)
