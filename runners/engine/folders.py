"""Choose a run's folder: a new one, or the one that the same command left unfinished."""

import inspect
import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

import prunebench
import strategies
from prunebench.errors import ConfigError, InputError
from prunebench.models.cache import key_of
from prunebench.settings import import_function
from prunebench.store import MANIFEST, Cell, Json, RunFolder
from runners.engine.options import RunOptions

RUNS = Path("runs")
LOCK = ".lock"
# Settings that may change between a run and its resumption, since no score depends on them.
_FREE = {"max_spend", "out", "cluster", "cache", "dry_run", "concurrency", "timeout", "retries", "api_key_env"}


def fingerprint(options: RunOptions, cells: Sequence[Cell], manifest: Json) -> str:
    """Equal for two runs whose cases may be mixed. The pruners' source is part of it."""

    def decisive(node: Any) -> Any:
        return (
            {key: decisive(value) for key, value in node.items() if key not in _FREE}
            if isinstance(node, dict)
            else node
        )

    named = [group["function"] for group in (options.answerer, *(cell.params for cell in cells)) if "function" in group]
    own = [getattr(inspect.getmodule(import_function(name)), "__file__", None) for name in named]
    files = [
        *(file for folder in strategies.__path__ for file in sorted(Path(folder).glob("*.py"))),
        *filter(None, own),
    ]
    source = [Path(file).read_bytes().hex() for file in files]
    settings = json.loads(options.model_dump_json())
    return key_of(
        decisive(settings), manifest["data"]["hash"], manifest["models"], source, prunebench.__version__
    ).hex()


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
    raise ConfigError(f"{path} is in use or not empty, and an earlier run is never overwritten; choose another out=DIR")


def _resumes(path: Path, mark: str) -> bool:
    try:
        manifest = RunFolder(path).manifest()
        if manifest["status"] == "finished" or manifest["fingerprint"] != mark:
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
