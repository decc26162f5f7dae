"""examples/slurm.sbatch on a real Slurm. `make test-slurm` starts that, and runs this file."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import bench
from tests.bench.support import ALPHA, ROOT, assert_same_run, started, write_study


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def finish_job(folder, study, *flags, **variables):
    """Submit the example and wait for its end. Returns its fields in Slurm, and its output."""
    home, temp = folder / "home", folder / ("long" * 30)
    home.mkdir()
    temp.mkdir()
    # With this file, Ray's head asks no metadata address which cloud it is on.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    variables = {k: v for k, v in os.environ.items() if not k.startswith("RAY_")} | variables
    variables |= {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": f"{ROOT}:{os.environ.get('PYTHONPATH', ROOT)}",
        "HOME": str(home),
        "TMPDIR": str(temp),
        "TOY_LOG": str(folder / "toy.log"),
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    }
    script = [ROOT / "examples/slurm.sbatch", study, folder / "run"]
    sbatch = ["sbatch", "--parsable", "--nodes=2", "--cpus-per-task=1", "--output=out", *flags]
    job = run(*sbatch, *script, cwd=folder, env=variables).strip()
    for _ in range(1200):
        fields = dict(re.findall(r"(\w+)=(\S*)", run("scontrol", "show", "job", job)))
        if fields["JobState"] not in ("PENDING", "RUNNING", "COMPLETING", "REQUEUED"):
            break
        time.sleep(1)
    return fields, (folder / "out").read_text()


def test_the_job_requeues_itself_until_it_has_the_scores_of_a_serial_run(tmp_path):
    real = {"lr": [0.01, 0.003], "hidden_channels": 16}
    space = {"methods": {"alpha": {"x": list(range(30))}, "gin": real}}
    study = write_study(tmp_path / "s.yaml", methods=[ALPHA, "gin"], space=space, trials=20)
    bench.sweep(study, out=tmp_path / "serial", serial=True, report=False)
    folders = set(Path("/tmp").glob("ray-??????"))
    # Two workers need a minute and a half for the toy's 60 fits.
    job, output = finish_job(tmp_path, study, "--time=1", TOY_SECONDS="3")
    print(output)
    assert (job["JobState"], job["ExitCode"]) == ("COMPLETED", "0:0")
    assert output.count("Time is up") == int(job["Restarts"]) >= 1
    assert_same_run(tmp_path / "run", tmp_path / "serial")
    fits = started(tmp_path / "toy.log")
    # Each start of the job has new nodes, so one of them had both at work.
    assert len({fit["node"] for fit in fits}) > int(job["Restarts"]) + 1
    assert {fit["device"] for fit in fits} == {"cpu"}
    assert set(Path("/tmp").glob("ray-??????")) <= folders


def test_gpus_are_used_and_a_model_that_fails_is_not_requeued(tmp_path):
    study = write_study(tmp_path / "s.yaml", space={"fault": ["raise"]})
    job, output = finish_job(tmp_path, study, "--gpus-per-node=1", "--time=UNLIMITED")
    print(output)
    assert (job["JobState"], job["ExitCode"], job["Restarts"]) == ("FAILED", "1:0", "0")
    assert "the toy [b]broke" in output
    assert {fit["device"] for fit in started(tmp_path / "toy.log")} == {"cuda"}
