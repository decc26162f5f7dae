import subprocess
import sys
from functools import partial

import psutil
import pytest

from cosgnn.data.chemistry.processes import map_in_processes

# Each piece is an expression, which a worker evaluates.
run = partial(map_in_processes, eval, processes=2)
DIE = "__import__('os')._exit(9)"
PARENT = """
from cosgnn.data.chemistry.processes import map_in_processes
wait = "open({0!r}, 'w').write('x') and __import__('time').sleep(600)"
list(map_in_processes(eval, [wait], 2))
"""


def test_a_piece_whose_process_died_runs_again(tmp_path):
    path = f"__import__('pathlib').Path({str(tmp_path / 'died')!r})"
    once = f"2 if {path}.exists() else {path}.touch() or {DIE}"
    assert list(run(["print('noise') or 1", once, "3"])) == [1, 2, 3]


@pytest.mark.parametrize(
    ("piece", "error", "message"),
    [(DIE, ChildProcessError, "died 3 times .*code 9"), ("1 / 0", ZeroDivisionError, "by zero")],
)
def test_a_failure_is_raised_and_ends_the_others(piece, error, message):
    before = set(psutil.Process().children())
    with pytest.raises(error, match=message):
        list(run([piece, "__import__('time').sleep(600)"]))
    assert set(psutil.Process().children()) <= before


def test_a_busy_worker_ends_with_its_killed_parent(tmp_path):
    subprocess.run(["mkfifo", fifo := tmp_path / "started"], check=True)
    with subprocess.Popen([sys.executable, "-c", PARENT.format(str(fifo))]) as parent:
        assert fifo.read_text() == "x"
        (worker,) = psutil.Process(parent.pid).children()
        parent.kill()
    for _ in range(600):
        try:
            if worker.status() == psutil.STATUS_ZOMBIE:
                return
            psutil.wait_procs([worker], 0.1)
        except psutil.NoSuchProcess:
            return
    worker.kill()
    pytest.fail("The worker outlived its parent.")
