"""Local models: loaded at first use, converted once for a faster runtime, and run on the right device."""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock

from prunebench.downloads import revision
from prunebench.errors import ConfigError, PrunebenchError, require
from prunebench.models.usage import waiting_for

T = TypeVar("T")


class Lazy(Generic[T]):
    """A model that is loaded once, by whichever thread needs it first."""

    def __init__(self, load: Callable[[], T]) -> None:
        self._load = load
        self._loaded: list[T] = []
        self._lock = threading.Lock()

    def __call__(self) -> T:
        if not self._loaded:
            with waiting_for("loading"), self._lock:
                self._loaded = self._loaded or [self._load()]
        return self._loaded[0]


def identity(name: str, precision: str) -> str:
    return f"{name}@{revision(name)}" + ("" if precision == "float32" else f" in {precision}")


def converted(name: str, runtime: str) -> Path:
    root = Path(os.environ.get("PRUNEBENCH_HOME") or Path.home() / ".cache" / "prunebench") / "models"
    folder = root / f"{Path(name).name}-{revision(name)[:12]}-{runtime}"
    if not folder.exists():
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                print(f"Preparing {name} (once on this machine)", file=sys.stderr)
                partial = Path(f"{folder}.partial")
                shutil.rmtree(partial, ignore_errors=True)
                partial.mkdir()
                command = [sys.executable, "-m", "prunebench.models.convert", name, runtime, str(partial)]
                if (ran := subprocess.run(command, stderr=subprocess.PIPE, text=True)).returncode:
                    cause = ran.stderr.strip().rpartition("\n")[2]
                    raise PrunebenchError(cause or f"preparing {name} was stopped; free some memory and try again")
                partial.rename(folder)
    return folder


def cores() -> int:
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "")  # Dask sets it for its workers
    return int(limit) if limit.isdigit() and int(limit) else available or 1


@cache
def resolve_device(device: str) -> str:
    if device not in ("auto", "cpu", "cuda"):
        raise ConfigError(f"device={device} is not valid; choose from: auto, cpu, cuda")
    # Importing torch takes seconds, so it is asked only where there is a driver.
    if device == "cpu" or (device == "auto" and not shutil.which("nvidia-smi")):
        return "cpu"
    if require("torch", "local").cuda.is_available():
        return "cuda"
    if device == "cuda":
        raise ConfigError("device=cuda, but PyTorch finds no GPU; set device=cpu")
    return "cpu"
