"""A cluster without workers, on Ray's fake multi-node provider.

It runs in a network and a process namespace of its own, so it reaches nothing and leaves nothing.
"""

import json
import secrets
import sys
from pathlib import Path

import pytest

from tests.bench.support import assert_same_run, started, toy_sweep, unshare, write_study

pytestmark = [pytest.mark.ray]

# The head's id is the one that the provider expects.
HEAD = "fffffffffffffffffffffffffffffffffffffffffffffffffff00000"
START = """
ip link set lo up
echo '{}' >"$HOME/ray_bootstrap_config.yaml"
RAY_FAKE_CLUSTER=1 AUTOSCALER_UPDATE_INTERVAL_S=1 \
RAY_CLOUD_INSTANCE_ID=$HEAD RAY_OVERRIDE_NODE_ID_FOR_TESTING=$HEAD \
  "$RAY" start --head --num-cpus=0 --port=6379 --include-dashboard=false --disable-usage-stats \
  --object-store-memory=100000000 --autoscaling-config=cluster.json >head.log 2>&1
timeout 150 "$@" || { tail -n 30 "$TMPDIR"/ray/session_latest/logs/monitor.* >&2; exit 1; }
"""


def node_type(most, **resources):
    resources["object_store_memory"] = 10**8
    return {"resources": resources, "node_config": {}, "min_workers": 0, "max_workers": most}


@pytest.mark.parametrize(("device", "version"), [("cpu", 1), ("cuda", 2)])
def test_workers_are_asked_for_from_none(device, version, tmp_path, spawn, log):
    types = {"ray.head.default": node_type(0, CPU=0), "cpu": node_type(2, CPU=1)}
    config = {
        "cluster_name": "test",
        "max_workers": 4,
        "provider": {
            # Under its own type it reads a file of defaults that Ray's wheel lacks.
            "type": "external",
            "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
            "use_node_id_as_ip": True,
            "disable_node_updaters": True,
            "disable_launch_config_check": True,
            "launch_multiple": True,
            "head_node_id": HEAD,
        },
        "available_node_types": types
        | ({"gpu": node_type(2, CPU=1, GPU=1)} if version > 1 else {}),
        "head_node_type": "ray.head.default",
        "upscaling_speed": 1.0,
        "idle_timeout_minutes": 5,
        **{key: {} for key in ("auth", "docker", "file_mounts")},
        **{
            key: [] for key in ("cluster_synced_files", "initialization_commands", "setup_commands")
        },
        **{
            f"{role}_{step}_commands": []
            for role in ("head", "worker")
            for step in ("setup", "start_ray")
        },
    }
    (tmp_path / "cluster.json").write_text(json.dumps(config))
    study = {"folds": 10, "trials": 12}
    driver = spawn(
        *("sweep", write_study(tmp_path / "study.yaml", **study), "--device", device),
        *("--address", "127.0.0.1:6379", "--out", "run"),
        prefix=[
            *unshare("--net", "--pid", "--kill-child", "--mount-proc"),
            "sh",
            "-ec",
            START,
            "sh",
        ],
        HOME=tmp_path,
        HEAD=HEAD,
        RAY=Path(sys.executable).with_name("ray"),
        RAY_AUTH_TOKEN=secrets.token_hex(16),
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0,
        RAY_enable_autoscaler_v2=version - 1,
        TOY_SECONDS=0.3,
    )
    driver.wait()
    assert {line["device"] for line in started(log)} == {device}
    assert len({line["node"] for line in started(log)}) == 2
    toy_sweep(tmp_path / "serial", **study)
    assert_same_run(tmp_path / "run", tmp_path / "serial")
