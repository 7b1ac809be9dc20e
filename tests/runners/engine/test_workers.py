import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from prunebench.models import hub
from tests.helpers import small_set, summary

pytestmark = pytest.mark.usefixtures("command")
JOB = ["sweep", "data=data.jsonl", "answerer=none", "strategy=fifo", "strategy.max_tokens=60", "cache=calls", "out=run"]
# Any run is worth workers here, and it waits at its first result until the test lets it go on.
RUN = """
import sys
from prunebench.store import RunFolder
from runners import cli
from runners.engine import workers

def append(self, result, append=RunFolder.append):
    append(self, result)
    sys.stdin.read()

workers.WORTH_WORKERS, RunFolder.append = 0, append
cli.main()
"""


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture
def running(command):
    """A run that has stored its first conversation, and its workers."""
    small_set("data.jsonl", 200)
    with Path("said").open("w") as said:
        arguments = [sys.executable, "-c", RUN, *JOB, "workers=2"]
        run = subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=said, stderr=said)
    while run.poll() is None and not Path("run/conversations.jsonl").exists():
        time.sleep(0.01)
    workers = [child for child in psutil.Process(run.pid).children() if "popen_loky" in " ".join(child.cmdline())]
    assert len(workers) == 2
    yield run, workers
    run.stdin.close()
    for process in [run, *filter(is_alive, workers)]:
        process.kill()
    run.wait()


def test_workers_end_with_their_run(running):
    run, workers = running
    run.terminate()
    run.wait()
    for _ in range(600):
        if any(map(is_alive, workers)):
            time.sleep(0.1)
    assert not any(map(is_alive, workers))


def test_a_killed_worker_gives_a_message_and_the_run_goes_on_with_fewer(running, command):
    run, workers = running
    workers[0].kill()
    run.stdin.close()
    assert run.wait() == 1
    assert "workers=1" in Path("said").read_text()
    assert "Traceback" not in Path("said").read_text()
    assert "Going on with" in command(*JOB, "workers=1").err
    assert summary("run").n_conversations.max() == 200


def test_the_cores_are_those_that_joblib_allows(monkeypatch):
    """It reads a container's quota, and this variable, which a test can set."""
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    script = f"from {hub.__name__} import cores; print(cores())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n"
