"""Run a command and measure it."""

import io
import os
import subprocess
import sys
import time
from contextlib import redirect_stdout
from typing import NamedTuple

from runners.shell import compose, run


class Used(NamedTuple):
    seconds: float
    megabytes: float


def in_a_process(*arguments: str) -> Used:
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "runners.sweep", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"the sweep failed: {' '.join(arguments)}")
    return Used(time.perf_counter() - began, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def in_this_process(*overrides: str) -> float:
    began = time.perf_counter()
    with redirect_stdout(io.StringIO()):
        run("sweep", compose("sweep", *overrides))
    return time.perf_counter() - began
