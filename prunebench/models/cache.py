"""The one cache that every model call goes through."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from cachetools import LRUCache
from filelock import FileLock

from prunebench.errors import PrunebenchError
from prunebench.models.usage import waiting_for

FORMAT_VERSION = 1
_DAMAGED = "It is damaged: delete its folder, which costs only the calls that it saved"
_ADVICE = {
    "NOTADB": _DAMAGED,
    "CORRUPT": _DAMAGED,
    "FULL": "Free some disk space",
    "IOERR": "Check the disk and its free space",
    "BUSY": "Wait for the other run that holds it",
}
T = TypeVar("T", str, tuple[str, str])


class Stored(NamedTuple):
    value: bytes
    seconds: float  # how long the call took, so that a cached call still counts towards a pruner's latency


class Cache(Protocol):
    def get(self, keys: Sequence[bytes]) -> dict[bytes, Stored]: ...

    def put(self, results: Mapping[bytes, Stored]) -> None: ...


def key_of(*parts: Any) -> bytes:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).digest()[:20]


class MemoryCache:
    """For production: bounded, and nothing is written to disk."""

    def __init__(self, max_bytes: int = 64_000_000) -> None:
        self._results: LRUCache[bytes, Stored] = LRUCache(max_bytes, getsizeof=lambda s: len(s.value) + 300)
        self._lock = threading.Lock()

    def get(self, keys: Sequence[bytes]) -> dict[bytes, Stored]:
        with self._lock:
            return {key: self._results[key] for key in keys if key in self._results}

    def put(self, results: Mapping[bytes, Stored]) -> None:
        with self._lock:
            self._results.update({k: s for k, s in results.items() if len(s.value) + 300 <= self._results.maxsize})


class DiskCache:
    """SQLite in write-ahead mode: a killed run loses no finished call, and runs can share it."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "calls.sqlite"
        self._lock = threading.Lock()
        folder.mkdir(parents=True, exist_ok=True)
        # SQLite does not wait its turn while another process switches the journal mode.
        with FileLock(folder / "calls.lock"), self._access():
            self._db = sqlite3.connect(self._path, timeout=120, check_same_thread=False)
            version = self._db.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise PrunebenchError(f"{self._path} was written by a newer prunebench; upgrade, or set cache=DIR")
            self._db.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
                "CREATE TABLE IF NOT EXISTS calls (key BLOB PRIMARY KEY, value BLOB NOT NULL, seconds REAL NOT NULL);"
                f"PRAGMA user_version={FORMAT_VERSION};"
            )

    @contextmanager
    def _access(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.Error as error:
                kind = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_").partition("_")[0]
                advice = _ADVICE.get(kind, "Check that you may write there")
                raise PrunebenchError(
                    f"cannot use the cache {self._path}: {error}. {advice}, or set cache=DIR"
                ) from None

    def get(self, keys: Sequence[bytes]) -> dict[bytes, Stored]:
        found = {}
        with self._access():
            for start in range(0, len(keys), 500):
                some = keys[start : start + 500]
                query = f"SELECT key, value, seconds FROM calls WHERE key IN ({','.join('?' * len(some))})"
                found.update({key: Stored(value, seconds) for key, value, seconds in self._db.execute(query, some)})
        return found

    def put(self, results: Mapping[bytes, Stored]) -> None:
        with self._access(), self._db:
            self._db.executemany("INSERT OR REPLACE INTO calls VALUES (?, ?, ?)", [(k, *s) for k, s in results.items()])


def through_cache(
    cache: Cache, model: str, inputs: Sequence[T], compute: Callable[[list[T]], list[bytes]], batch: int = 128
) -> list[Stored]:
    """A local model's result for each input. Each distinct input is computed once, in batches of like length."""
    keys = {item: key_of(model, item) for item in inputs}
    found = cache.get(list(keys.values()))
    missing = sorted((item for item, key in keys.items() if key not in found), key=_length)
    for start in range(0, len(missing), batch):
        items = missing[start : start + batch]
        with waiting_for("model") as timer:
            values = compute(items)
        share = timer.seconds / sum(map(_length, items))
        results = {keys[item]: Stored(value, share * _length(item)) for item, value in zip(items, values, strict=True)}
        cache.put(results)
        found.update(results)
    return [found[keys[item]] for item in inputs]


def _length(item: str | tuple[str, str]) -> int:
    return 1 + (len(item) if isinstance(item, str) else sum(map(len, item)))
