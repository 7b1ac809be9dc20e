"""Model files, from a folder or the Hugging Face hub."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from prunebench.errors import PrunebenchError
from prunebench.status import announce

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
os.environ.setdefault("HF_HUB_VERBOSITY", "error")
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
_only_from_disk = ContextVar("only_from_disk", default=False)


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


@contextmanager
def only_from_disk() -> Iterator[None]:
    """Within it, a file that would have to be downloaded is an error at once."""
    token = _only_from_disk.set(True)
    try:
        yield
    finally:
        _only_from_disk.reset(token)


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
        if isinstance(cached, str):
            return Path(cached)
        if _only_from_disk.get():
            raise PrunebenchError(f"the model {name} is not on this disk yet")
        if filename != "config.json":
            announce(f"Downloading {name}")
        return Path(hf_hub_download(name, filename))


@cache
def revision(name: str) -> str:
    """The hub's commit, or a digest of a folder's listing. Asking for it proves that the model can be had."""
    config = file(name, "config.json")
    if not Path(name).is_dir():
        return config.parent.name
    files = sorted(path for path in Path(name).rglob("*") if path.is_file())
    listing = [(path.name, path.stat().st_size, path.stat().st_mtime) for path in files]
    return hashlib.sha256(json.dumps([listing]).encode()).hexdigest()[:40]


def pinned(name: str) -> dict[str, Any]:
    """Arguments for a library's loader, which would ask the hub even about a model that is on disk."""
    if Path(name).is_dir():
        return {}
    has_weights = any(path.suffix in (".safetensors", ".bin") for path in file(name, "config.json").parent.iterdir())
    return {"revision": revision(name), "local_files_only": has_weights or _only_from_disk.get()}


@cache
def tokenizer(path: Path, window: int | None = None) -> Any:
    from tokenizers import Tokenizer

    loaded = Tokenizer.from_file(str(path))
    loaded.no_padding()
    loaded.no_truncation()
    if window:
        loaded.enable_truncation(window)
    return loaded
