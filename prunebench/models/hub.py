"""Local models: loaded at first use, and run on the right device."""

import os
import shutil
import threading
from collections.abc import Callable
from functools import cache
from typing import Generic, TypeVar

from prunebench.downloads import revision
from prunebench.errors import ConfigError, require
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


def identity(name: str) -> str:
    return f"{name}@{revision(name)}"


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
