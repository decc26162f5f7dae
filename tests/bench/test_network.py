"""The product's own Ray stays on loopback, with none of the help that a wrapper might give."""

import ipaddress
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.bench.support import PATIENCE, ROOT, unshare, write_study

WATCH = [sys.executable, str(Path(__file__).with_name("network_watch.py"))]


@pytest.fixture
def watch():
    if not shutil.which("ip"):
        pytest.skip("needs the ip command")
    prefix = [*unshare("--net"), *WATCH]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("cannot set up a network namespace that holds only loopback")
    return prefix


def outward(addresses):
    parsed = map(ipaddress.ip_address, addresses)
    return [str(a) for a in parsed if not (getattr(a, "ipv4_mapped", None) or a).is_loopback]


def test_the_watch_sees_an_open_listener_and_a_request(watch):
    program = (
        "import socket, time, urllib.request; server = socket.create_server(('0.0.0.0', 8123));"
        "time.sleep(1); urllib.request.urlopen('http://127.0.0.1:8123/probe')"
    )
    ended = subprocess.run(
        [*watch, sys.executable, "-c", program], capture_output=True, timeout=PATIENCE
    )
    seen = json.loads(ended.stdout)
    assert outward(seen["listening"]) == ["0.0.0.0"]
    assert seen["requests"] == ["GET http://127.0.0.1:8123/probe HTTP/1.1"]


@pytest.mark.ray
def test_own_ray_listens_on_loopback_asks_nobody_and_leaves_home_alone(watch, spawn, tmp_path):
    (tmp_path / "home").mkdir()
    unprotected = {name: None for name in os.environ if name.upper().startswith("RAY_")}
    driver = spawn(
        *("sweep", write_study(tmp_path / "study.yaml", trials=4), "--out", "run"),
        prefix=watch,
        HOME=tmp_path / "home",
        MPLCONFIGDIR=tmp_path / "matplotlib",
        XDG_CACHE_HOME=tmp_path / "cache",
        TOY_SECONDS=0.2,
        **unprotected,
    ).wait()
    seen = json.loads(driver.stdout)
    assert seen["listening"]
    assert outward(seen["listening"]) == outward(seen["peers"]) == []
    assert seen["requests"] == []
    assert list((tmp_path / "home").iterdir()) == []


@pytest.mark.ray
def test_own_ray_is_ended_if_it_listens_beyond_loopback_after_all(watch):
    program = (
        "import ray, socket; from bench.execution.private.start import private_ray; held = [];"
        "ray._private.worker._post_init_hooks.append("
        "lambda: held.append(socket.create_server(('0.0.0.0', 8123))));"
        "private_ray(1, 0, []).__enter__()"
    )
    command = [*watch, sys.executable, "-c", program]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=PATIENCE)
    assert "listened on 0.0.0.0 port 8123, and was ended. Pass --serial" in ended.stderr
