"""Run a command and measure it."""

import io
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from typing import Any, NamedTuple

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


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def quietly(work: Callable[..., Any], *arguments: Any, **settings: Any) -> Any:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        return work(*arguments, **settings)
