"""The code that a run has loaded. A stopped run goes on only with the same, or its cases would mix old and new."""

import hashlib
import importlib.util
import sys
import sysconfig
from collections.abc import Mapping
from functools import cache
from pathlib import Path

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


@cache
def installed() -> dict[str, str]:
    """The version of each package."""
    # Each reading of a package's name or version parses its whole description, so the folder's name is used.
    folders = (Path(path).glob("*.dist-info") for path in sys.path)
    named = sorted(folder.stem.rpartition("-") for found in folders for folder in found)
    return {name.lower().replace("_", "-"): version for name, _, version in named}


class LoadedCode:
    """A digest of each module that is no installed library's, as it was when first seen."""

    def __init__(self, known: Mapping[str, str]) -> None:
        self._digests, self._seen = dict(known), set(known)

    def digests(self) -> dict[str, str]:
        """A run asks after each conversation, so only the modules that are new since then are looked at."""
        modules = sys.modules.copy()
        for name in sorted(modules.keys() - self._seen):
            file = getattr(modules[name], "__dict__", {}).get("__file__")
            is_own = isinstance(file, str) and "site-packages" not in file and not file.startswith(_LIBRARIES)
            if is_own and not name.startswith("__") and (digest := _digest(file)):
                self._digests[name] = digest
        self._seen.update(modules)
        return dict(self._digests)


def is_unchanged(digests: Mapping[str, str]) -> bool:
    return all(_digest(_file_of(name)) == digest for name, digest in digests.items())


def _file_of(name: str) -> str | None:
    if module := sys.modules.get(name):
        return getattr(module, "__file__", None)
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None
    return spec.origin if spec else None


def _digest(file: str | None) -> str | None:
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()[:16] if file and Path(file).is_file() else None
