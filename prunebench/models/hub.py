"""Local models: loaded at first use, and run on the right device."""

import os
import shutil
import threading
from collections.abc import Callable, Hashable
from functools import cache, partial
from typing import Generic, TypeVar

from prunebench import downloads
from prunebench.errors import ConfigError, require
from prunebench.models.usage import waiting_for

T = TypeVar("T")


class Lazy(Generic[T]):
    """A value that is loaded once, by whichever thread needs it first."""

    def __init__(self, load: Callable[[], T]) -> None:
        self._load = load
        self._loaded: list[T] = []
        self._locks: dict[int, threading.Lock] = {}  # by process, since a fork copies a lock and not its holder

    def __call__(self) -> T:
        if not self._loaded:
            lock = self._locks.setdefault(os.getpid(), threading.Lock())
            if lock.locked():
                downloads.refuse_if_only_from_disk("a model")
            with waiting_for("loading"), lock:
                self._loaded = self._loaded or [self._load()]
        return self._loaded[0]


class LocalModel(Lazy[T]):
    """A model of PyTorch's, from the hub or a folder. The arguments are those of `downloads.load`."""

    def __init__(self, name: str, build: Callable[..., T], *arguments: Hashable, expects: str = "config.json") -> None:
        super().__init__(partial(downloads.load, name, build, *arguments, expects=expects))
        self.identity = Lazy(lambda: f"{name}@{downloads.revision(name)}")

    @property
    def cache_name(self) -> str:
        """Results under the bare identity are not read, since they may come from half a download."""
        return f"whole {self.identity()}"


def cores() -> int:
    limit = os.environ.get("OMP_NUM_THREADS", "")  # joblib and Dask set it for their workers
    return int(limit) if limit.isdigit() and int(limit) else _cores_allowed()


@cache
def _cores_allowed() -> int:
    """Within a container's CPU quota."""
    with downloads.holding_off_forks:
        import joblib

    return int(joblib.cpu_count())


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
