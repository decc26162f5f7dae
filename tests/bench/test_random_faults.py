"""Every kind of fault at random moments, in one sweep on Ray. COSGNN_FAULT_SEEDS adds seeds."""

import os
import random
import signal
from contextlib import suppress

import pytest

from tests.bench.support import ALPHA, BETA, assert_same_run, started, toy_sweep, write_study
from tests.bench.toys import MISHAPS

pytestmark = pytest.mark.ray

STUDY = {"methods": [ALPHA, BETA, "auto"], "trials": 16, "repeats": 2}
ENDINGS = ["kill the driver", "signal", "lasting"]
DAMAGE = ["ledger", "cache"]


def flip_bits(path, rng):
    content = bytearray(path.read_bytes())
    for _ in range(3 * bool(content)):
        content[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
    path.write_bytes(content)


@pytest.mark.parametrize("seed", range(int(os.environ.get("COSGNN_FAULT_SEEDS", "1"))))
def test_the_scores_are_those_of_an_undisturbed_run(seed, tmp_path, spawn, log):
    rng, run, mishaps = random.Random(seed), tmp_path / "run", tmp_path / "mishaps"
    mishaps.mkdir()
    study = write_study(tmp_path / "study.yaml", **STUDY)
    faults = [*MISHAPS, "stall", "kill a worker", *ENDINGS]
    rng.shuffle(faults)
    damage = rng.sample([*DAMAGE, None], len(ENDINGS))

    def start():
        command = ("sweep", study, "--workers", 2, "--fit-timeout", 2, "--out", run)
        variables = {"TOY_MISHAPS": mishaps, "COSGNN_CACHE": tmp_path / "cache"}
        return spawn(*command, TOY_SECONDS=0.1, **variables)

    driver = start()
    for fault in faults:
        moment = len(started(log)) + rng.randint(2, 6)
        driver.wait_until(lambda moment=moment: len(started(log)) >= moment)
        if fault == "kill a worker":
            with suppress(ProcessLookupError):
                os.kill(started(log)[-1]["pid"], signal.SIGKILL)
        elif fault == "kill the driver":
            driver.process.kill()
            driver.wait(-signal.SIGKILL)
        elif fault == "signal":
            os.killpg(driver.process.pid, rng.choice([signal.SIGINT, signal.SIGTERM]))
            driver.wait(130)
        elif fault == "lasting":
            (lasting := mishaps / f"{rng.choice(list(MISHAPS))}.lasting").touch()
            assert "none is blamed" in driver.wait(1).stderr
            lasting.unlink()
        else:
            (mishaps / fault).touch()
            driver.wait_until(lambda: not any(mishaps.iterdir()))
        if fault in ENDINGS:
            files = {"ledger": run.glob("ledger.sqlite"), "cache": tmp_path.glob("cache/*/*.npz")}
            if kind := damage.pop():
                assert [flip_bits(path, rng) for path in files[kind]]
            driver = start()
    driver.wait()
    toy_sweep(tmp_path / "calm", **STUDY)
    assert_same_run(run, tmp_path / "calm")
