"""The bytes of one file, on disk or in a zip, packed or not."""

import gzip
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from prunebench.errors import InputError, require

MAX_FILE_BYTES = 20_000_000_000
MAX_PACKING_RATIO = 2000  # a log with a record a call repeats itself, and may pack to a few hundredths
ALWAYS_UNPACKED_BYTES = 256_000_000
PACKINGS = (".zst", ".gz")


class File(NamedTuple):
    path: Path  # in a zip, the zip's path and then its own
    size: int  # as it is stored
    open: Callable[[], IO[bytes]]


def on_disk(path: Path) -> File:
    return File(path, path.stat().st_size, lambda: path.open("rb"))


def unpacked(path: Path) -> Path:
    """Its name without .zst or .gz."""
    return path.with_suffix("") if path.suffix.lower() in PACKINGS else path


def check_unpacked_size(path: Path, size: int, packed_size: int) -> None:
    if size > min(MAX_FILE_BYTES, max(MAX_PACKING_RATIO * packed_size, ALWAYS_UNPACKED_BYTES)):
        limits = f"{MAX_FILE_BYTES // 10**9} GB, or {MAX_PACKING_RATIO:,} times its packed size"
        raise InputError(f"{path} unpacks to over the limit of {limits}; check it, or split it into a folder")


@contextmanager
def reading(file: File) -> Iterator[None]:
    """Holds the file to the limits, and names the cause where its bytes cannot be read."""
    if file.size > MAX_FILE_BYTES:
        raise InputError(
            f"{file.path} is over the limit of {MAX_FILE_BYTES // 10**9} GB a file; split it into a folder"
        )
    zstd_error = require("zstandard", "logs").ZstdError
    try:
        if file.path != unpacked(file.path):
            _unpack_once(file)
        yield
    except UnicodeDecodeError:
        raise InputError(f"{file.path} is not UTF-8 text; save it with the UTF-8 encoding") from None
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, zstd_error) as error:
        raise InputError(f"{file.path} cannot be unpacked ({error}); copy it again, or move it away") from None


@contextmanager
def opened(file: File) -> Iterator[IO[bytes]]:
    with file.open() as stored:
        if file.path == unpacked(file.path):
            yield stored
            return
        library = gzip if file.path.suffix.lower() == ".gz" else require("zstandard", "logs")
        with library.open(stored, "rb") as stream:
            yield stream


def _unpack_once(file: File) -> None:
    """Unpacking is a hundred times as quick as reading, so a file that is too large is refused before that."""
    size = 0
    with opened(file) as stream:
        while block := stream.read(1 << 24):
            size += len(block)
            check_unpacked_size(file.path, size, file.size)
