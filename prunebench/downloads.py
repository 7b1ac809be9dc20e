"""Model files, from a folder or the Hugging Face hub."""

import hashlib
import importlib
import os
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from prunebench.errors import PrunebenchError
from prunebench.status import announce

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
os.environ.setdefault("HF_HUB_VERBOSITY", "error")
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")

T = TypeVar("T")
VOCABULARIES = ("tokenizer.json", "vocab.txt", "merges.txt", "*.model")
_only_from_disk = ContextVar("only_from_disk", default=False)
_models: dict[Hashable, Any] = {}

# A process that forks while another thread imports a library leaves its child waiting for that import for ever. So a
# fork waits for whoever holds this lock, which is never held during a download.
holding_off_forks = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=holding_off_forks.acquire,
        after_in_parent=holding_off_forks.release,
        after_in_child=holding_off_forks.release,
    )


@contextmanager
def only_from_disk() -> Iterator[None]:
    """Within it, what would have to be downloaded or waited for is an error at once."""
    token = _only_from_disk.set(True)
    try:
        yield
    finally:
        _only_from_disk.reset(token)


def refuse_if_only_from_disk(what: str) -> None:
    if _only_from_disk.get():
        raise PrunebenchError(f"{what} is not on this disk yet")


def file(name: str, filename: str) -> Path:
    """A file that was downloaded before is used as it is, with no request."""
    if folder := _folder(name):
        if not (folder / filename).is_file():
            raise PrunebenchError(f"the model folder {name} has no {filename}")
        return folder / filename
    with _loading(name):
        with holding_off_forks:
            from huggingface_hub import hf_hub_download, try_to_load_from_cache

            cached = try_to_load_from_cache(name, filename)
            if isinstance(cached, str):
                return Path(cached)
            refuse_if_only_from_disk(f"the model {name}")
            _import_what_a_download_would()
        if filename != "config.json":
            announce(f"Downloading {name}")
        return Path(hf_hub_download(name, filename))


def revision(name: str) -> str:
    """The hub's commit, or a digest of what a folder holds. Asking for it proves that the model can be had."""
    folder = file(name, "config.json").parent
    if not _folder(name):
        return folder.name
    paths = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    listing = [f"{path.as_posix()} {digest(folder / path)}" for path in paths if not path.parts[0].startswith(".")]
    return hashlib.sha256("\n".join(listing).encode()).hexdigest()[:40]


def digest(path: Path) -> str:
    """Of a file's content, which is read again only once the file has been written to."""
    status = path.stat()
    return _digest(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@cache
def _digest(path: Path, *as_of: int) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def load(name: str, build: Callable[..., T], *arguments: Hashable, expects: str = "config.json") -> T:
    """A whole model, of which a process holds one copy however many runs or roles use it.

    `build` takes the name, the `arguments`, and keywords for a library's `from_pretrained`. The hub is asked only if
    the model does not load from disk, or lacks its tokenizer or the file that the library `expects`.
    """
    commit, folder = revision(name), file(name, "config.json").parent
    key = name, commit, build, arguments
    if _folder(name):
        _require_a_tokenizer(name, folder)
        with _loading(name), holding_off_forks:
            return _built(key, lambda: build(str(folder), *arguments))
    if key in _models:
        return cast(T, _models[key])
    # The library raises an error for what else is missing, such as the weights. Even so, this has imported it.
    with suppress(Exception), holding_off_forks:
        on_disk = build(name, *arguments, revision=commit, local_files_only=True)
        if _has_a_tokenizer(folder) and (folder / expects).exists():
            return _built(key, lambda: on_disk)
    refuse_if_only_from_disk(f"the model {name}")
    announce(f"Downloading {name}")
    with _loading(name):
        model = build(name, *arguments, revision=commit)
    _require_a_tokenizer(name, folder)
    return _built(key, lambda: model)


def _built(key: Hashable, build: Callable[[], T]) -> T:
    if key not in _models:
        _models[key] = build()
    return cast(T, _models[key])


def _has_a_tokenizer(folder: Path) -> bool:
    """Without these files Transformers makes up a tokenizer, to which all words are alike, and says nothing."""
    return (folder / "tokenizer_config.json").exists() and any(any(folder.glob(name)) for name in VOCABULARIES)


def _require_a_tokenizer(name: str, folder: Path) -> None:
    if not _has_a_tokenizer(folder):
        raise PrunebenchError(
            f"the model {name} is not whole: {folder} lacks tokenizer_config.json or the vocabulary. Run again with "
            "a connection to huggingface.co, or give a folder that holds the whole model"
        )


def tokenizer(name: str, window: int | None = None) -> Any:
    path = file(name, "tokenizer.json")

    def read() -> Any:
        from tokenizers import Tokenizer

        loaded = Tokenizer.from_file(str(path))
        loaded.no_padding()
        loaded.no_truncation()
        if window:
            loaded.enable_truncation(window)
        return loaded

    with _loading(name), holding_off_forks:
        return _built((digest(path), window), read)


def _import_what_a_download_would() -> None:
    importlib.import_module("huggingface_hub").get_session()
    importlib.import_module("encodings.idna")
    with suppress(ImportError):  # not every platform has it
        importlib.import_module("hf_xet")


def _folder(name: str) -> Path | None:
    path = Path(os.path.expanduser(name))
    return path if path.is_dir() else None


@contextmanager
def _loading(name: str) -> Iterator[None]:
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
