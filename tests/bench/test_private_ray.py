"""How the product's own Ray starts its workers."""

import ast
import os
import re
import sys
from types import SimpleNamespace

import psutil
import pytest
import ray
from ray._private import services
from ray._private.node import Node

from bench.custom.fingerprint import PACKAGES
from bench.errors import SweepError
from bench.execution.private.start import private_ray
from bench.execution.private.watchdog import Health
from tests.bench.support import PATIENCE, ROOT, started, toy_sweep

pytestmark = [pytest.mark.ray, pytest.mark.skipif(sys.platform != "linux", reason="forks on Linux")]


def fork_servers():
    return [p for p in psutil.Process().children() if "fork_server" in " ".join(p.cmdline())]


def test_workers_are_forks_unless_they_have_an_environment_or_the_server_is_gone():
    @ray.remote(num_cpus=0)
    class Probe:
        def look(self):
            return (
                os.getppid(),
                "cosgnn.data.synthetic.motif" in sys.modules,
                os.environ.get("COLOUR"),
            )

    def look(**options):
        probe = Probe.options(**options).remote()
        return ray.get(probe.look.remote(), timeout=PATIENCE)

    with private_ray(1, 0, ["cosgnn.data.synthetic.motif"]):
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


def names_in(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (package + alias.name for alias in node.names)
        elif isinstance(node, ast.Attribute) and node.attr.startswith("_"):
            yield ast.unparse(node)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def test_one_file_uses_the_private_modules_of_ray():
    private = re.compile(r"ray(\.\w+)*\.(_[a-z]|execution\b)")
    files = [file for package in PACKAGES for file in (ROOT / package).rglob("*.py")]
    users = [
        f.name for f in files if "ray" in f.read_text() and any(map(private.match, names_in(f)))
    ]
    assert users == ["ray_internals.py"]


def rename_a_method(monkeypatch):
    monkeypatch.delattr(Node, "start_api_server")


def add_a_process(monkeypatch):
    def start(_):
        services.start_ray_process(["true"], "telemetry", fate_share=False)

    monkeypatch.setattr(Node, "start_gcs_server", start)


def choose_another_address(monkeypatch):
    def start(_):
        command = ["true", "--node-ip-address=192.0.2.10"]
        services.start_ray_process(command, "gcs_server", fate_share=False)

    monkeypatch.setattr(Node, "start_gcs_server", start)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (rename_a_method, "start_api_server"),
        (add_a_process, "telemetry"),
        (choose_another_address, "would listen on 192.0.2.10"),
    ],
)
def test_a_release_that_we_cannot_keep_on_loopback_is_refused(monkeypatch, change, reason):
    change(monkeypatch)
    before = dict(os.environ), set(psutil.Process().children())
    with pytest.raises(SweepError, match=f"{reason}.*--serial.*--address"), private_ray(1, 0, []):
        pass
    assert dict(os.environ) == before[0]
    assert set(psutil.Process().children()) <= before[1]


def break_workers(folder, monkeypatch):
    (folder / "sitecustomize.py").write_text(
        "import os, sys\n"
        "if 'fork_server' in str(sys.orig_argv) or sys.argv[0].endswith('_worker.py'):\n"
        "    os._exit(os.write(2, b'libfoo.so is missing\\n'))\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)


def test_workers_that_cannot_start_end_the_wait_with_their_error(tmp_path, monkeypatch):
    break_workers(tmp_path, monkeypatch)
    with pytest.raises(SweepError, match=r"fail to start.\n  libfoo"), private_ray(1, 0, []):
        ray.get(ray.remote(lambda: None).remote(), timeout=PATIENCE)


@pytest.mark.parametrize(
    ("minutes", "stopped_in"),
    [
        (["crash", "", "", ""], None),
        (["crash", "crash"], 1),
        (["crash", "connect", "crash"], None),
        (["hang"] * 12, 10),
    ],
)
def test_later_workers_may_fail_once_or_be_slow_but_not_for_ever(minutes, stopped_in):
    events = ["connect"]
    logs = SimpleNamespace(
        first_workers_ended=lambda: False,
        connected_workers=lambda: events.count("connect"),
        overdue_workers=lambda: [e == "crash" for e in events if e in ("crash", "hang")],
        start_errors=lambda: "",
    )
    health, stopped = Health({}, logs), []
    for minute, event in enumerate(minutes):
        events.append(event)
        stopped += [minute] if health.fault(60 * minute) else []
    assert next(iter(stopped), None) == stopped_in
