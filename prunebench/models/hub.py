"""Local models: loaded at first use, converted once for a faster runtime, and run on the right device."""

import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from prunebench.downloads import revision
from prunebench.errors import ConfigError, PrunebenchError, require
from prunebench.models.usage import waiting_for
from prunebench.status import announce

T = TypeVar("T")
_announced: set[str] = set()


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


class Conversion(NamedTuple):
    name: str
    runtime: str

    @property
    def folder(self) -> Path:
        root = Path(os.environ.get("PRUNEBENCH_HOME") or Path.home() / ".cache" / "prunebench") / "models"
        return root / f"{Path(self.name).name}-{revision(self.name)[:12]}-{self.runtime}"


def converted(name: str, runtime: str) -> Path:
    convert([Conversion(name, runtime)])
    return Conversion(name, runtime).folder


def convert(wanted: Iterable[Conversion]) -> None:
    """All in one process, since importing PyTorch takes as long as a conversion."""
    missing = [conversion for conversion in dict.fromkeys(wanted) if not conversion.folder.exists()]
    if not missing:
        return
    if unannounced := [name for name in dict.fromkeys(name for name, _ in missing) if name not in _announced]:
        _announced.update(unannounced)
        announce(f"Preparing {', '.join(unannounced)} (once on this machine)")
    command = [sys.executable, "-m", "prunebench.models.convert", json.dumps(missing)]
    ran = subprocess.run(command, stderr=subprocess.PIPE, text=True)
    if ran.returncode < 0:
        raise PrunebenchError(f"preparing {missing[0].name} was stopped; free some memory and try again")
    if ran.returncode:
        raise PrunebenchError(ran.stderr.strip().rpartition("\n")[2])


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
