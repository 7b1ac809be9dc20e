"""Choose a run's folder: a new one, or the one that the same command left unfinished."""

import inspect
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

import prunebench
import strategies
from prunebench.errors import ConfigError, InputError
from prunebench.imports import import_function
from prunebench.models.cache import key_of
from prunebench.store import MANIFEST, Json, RunFolder
from runners.engine.bench import Bench
from runners.engine.cells import Entrant
from runners.engine.manifest import ROLES

RUNS = Path("runs")
LOCK = ".lock"
# Settings that may change between a run and its resumption, since no score depends on them.
_FREE = {"max_spend", "out", "cluster", "cache", "dry_run", "concurrency", "timeout", "retries", "api_key_env"}


def fingerprint(entrants: Sequence[Entrant], bench: Bench, manifest: Json) -> str:
    """Equal for two runs whose cases may be mixed. The pruners' source and prompts are part of it."""
    settings = {
        name: {k: v for k, v in value.items() if k not in _FREE} if name in ROLES else value
        for name, value in manifest["config"].items()
        if name not in _FREE
    }
    parts = [part for entrant in entrants for part in entrant.strategy.parts]
    named = [*(getattr(part, "function", None) for part in parts), bench.options.answerer.get("function")]
    own = [*map(import_function, filter(None, named)), *(getattr(m, "function", type(m)) for m in bench.metrics)]
    files = [file for folder in strategies.__path__ for file in sorted(Path(folder).rglob("*.py"))]
    files += [Path(prompt) for part in parts if (prompt := getattr(part, "prompt", None))]
    source = [*(file.read_bytes().hex() for file in files), *map(_source, own)]
    return key_of(
        settings, manifest["data"]["hash"], manifest["models"], manifest["endpoints"], source, prunebench.__version__
    ).hex()


def _source(function: Any) -> str:
    """Its whole module where it has one. Code that cannot be read matches no other."""
    module: Any = inspect.getmodule(getattr(function, "func", function))
    for thing in (module, function):
        with suppress(OSError, TypeError):
            return inspect.getsource(thing) + repr(getattr(function, "keywords", ""))
    return repr(function)


def unfinished(out: str | None, mark: str) -> Path | None:
    """The folder to go on in. Raises ConfigError where `out` holds anything else."""
    if out is None:
        return next(
            (f.parent for f in sorted(RUNS.glob(f"*/{MANIFEST}"), reverse=True) if _resumes(f.parent, mark)), None
        )
    path = Path(out).expanduser()
    if not path.exists() or (path.is_dir() and all(f.name in (LOCK, f"{MANIFEST}.partial") for f in path.iterdir())):
        return None
    if _resumes(path, mark):
        return path
    raise ConfigError(
        f"{path} is in use, finished, or from other settings or code, and an earlier run is never overwritten; "
        "choose another out=DIR"
    )


def _resumes(path: Path, mark: str) -> bool:
    try:
        manifest = RunFolder(path).manifest()
        if manifest["fingerprint"] != mark:
            return False
        if manifest["status"] == "finished" and (path / "report.html").exists() and RunFolder(path).is_whole():
            return False
        with FileLock(path / LOCK, timeout=0):
            return True
    except (InputError, Timeout):
        return False


@contextmanager
def claimed(path: Path | None) -> Iterator[RunFolder]:
    path = path or _new_folder()
    path.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(path / LOCK, timeout=0):
            yield RunFolder(path)
    except Timeout:
        raise ConfigError(f"another run is writing to {path}; choose another out=DIR") from None
    (path / LOCK).unlink(missing_ok=True)


def _new_folder() -> Path:
    stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
    for attempt in count(1):
        path = RUNS / (stamp if attempt == 1 else f"{stamp}_{attempt}")
        try:
            path.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return path
