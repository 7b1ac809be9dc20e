"""Choose a run's folder: a new one, or the one that the same command left unfinished."""

import inspect
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from prunebench.errors import ConfigError, InputError
from prunebench.imports import import_function
from prunebench.models.cache import key_of
from prunebench.store import MANIFEST, Json, Manifest, RunFolder
from runners.engine import code
from runners.engine.cells import RunnableCell
from runners.engine.manifest import ROLES
from runners.engine.resources import Resources
from strategies import Strategy
from strategies.parts.prompts import read_prompt

RUNS = Path("runs")
LOCK = ".lock"
# Settings that may change between a run and its resumption, since no score depends on them.
_FREE = {
    *("max_spend", "out", "cluster", "workers", "cache", "dry_run"),
    *("concurrency", "timeout", "retries", "api_key_env"),
}


def fingerprint(cells: Sequence[RunnableCell], resources: Resources, manifest: Manifest) -> str:
    """Equal for two runs whose cases may be mixed, so long as the modules that they load are the same too."""
    settings = _binding(manifest.config)
    settings |= {role: _binding(settings[role]) for role in ROLES}
    parts = [part for each in cells for part in each.strategy.parts]
    prompts = [read_prompt(prompt, part.name) for part in parts if (prompt := getattr(part, "prompt", None))]
    models = manifest.models.model_dump(), manifest.endpoints, resources.tokenizer.identity
    sources = [_source(function) for function in _users_functions(parts, resources)]
    return key_of(settings, manifest.data.hash, models, prompts, sources, code.installed()).hex()


def _users_functions(strategies: Sequence[Strategy], resources: Resources) -> list[Any]:
    """Their pruners, their answerer and their metrics."""
    names = [getattr(strategy, "function", None) for strategy in strategies]
    names.append(resources.options.answerer.get("function"))
    metrics = [getattr(metric, "function", type(metric)) for metric in resources.metrics]
    return [import_function(name) for name in names if name] + metrics


def _binding(settings: Json) -> Json:
    return {name: value for name, value in settings.items() if name not in _FREE}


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
        if RunFolder(path).stored_manifest().get("fingerprint") != mark:
            return False
        manifest = RunFolder(path).manifest()
        if not code.is_unchanged(manifest.code):
            return False
        if manifest.finished and (path / "report.html").exists() and RunFolder(path).is_whole():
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
