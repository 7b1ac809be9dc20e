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


def loaded(known: Mapping[str, str]) -> dict[str, str]:
    """A digest of each module that is no installed library's, as it was when first seen."""
    found = dict(known)
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if hasattr(module, "__dict__") else None
        is_own = isinstance(file, str) and not file.startswith(_LIBRARIES) and "site-packages" not in file
        if is_own and name not in found and not name.startswith("__") and (digest := _digest(file)):
            found[name] = digest
    return found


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
