"""Model files: from a folder or the Hugging Face hub, and converted once for a faster runtime."""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

from filelock import FileLock

from prunebench.errors import ConfigError, PrunebenchError, require
from prunebench.models.cache import key_of
from prunebench.models.usage import waiting_for

T = TypeVar("T")

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_VERBOSITY", "error")
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")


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


@contextmanager
def loading(name: str) -> Iterator[None]:
    try:
        yield
    except PrunebenchError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise PrunebenchError(
            f"cannot download or load the model {name} ({type(error).__name__}: {cause}). "
            "Check its name and the connection to huggingface.co, or give a folder that holds it"
        ) from None


@cache
def file(name: str, filename: str) -> Path:
    """A file that was downloaded before is used as it is, with no request."""
    if Path(name).is_dir():
        if not (Path(name) / filename).is_file():
            raise PrunebenchError(f"the model folder {name} has no {filename}")
        return Path(name) / filename
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with loading(name):
        cached = try_to_load_from_cache(name, filename)
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, filename))


@cache
def revision(name: str) -> str:
    """The hub's commit, or a digest of a folder's listing. Asking for it proves that the model can be had."""
    config = file(name, "config.json")
    if not Path(name).is_dir():
        return config.parent.name
    files = sorted(path for path in Path(name).rglob("*") if path.is_file())
    return key_of([(path.name, path.stat().st_size, path.stat().st_mtime) for path in files]).hex()


def pinned(name: str) -> dict[str, str]:
    return {} if Path(name).is_dir() else {"revision": revision(name)}


def tokenizer(path: Path, window: int | None = None) -> Any:
    from tokenizers import Tokenizer

    loaded = Tokenizer.from_file(str(path))
    loaded.no_padding()
    loaded.no_truncation()
    if window:
        loaded.enable_truncation(window)
    return loaded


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
