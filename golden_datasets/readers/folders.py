"""Which files of a folder or a zip are read. A zip is read where it lies, as the folder that it would unpack to."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from golden_datasets.readers import files, records
from golden_datasets.readers.files import File
from golden_datasets.readers.notes import NO_LOG, Notes
from prunebench.errors import InputError

# A download from ChatGPT or Claude.ai also has the account's data and the user's uploads, which may hold anything.
_CHATS = re.compile(r"conversations(-\d+)?\.json")
_SIGNS_OF_A_DOWNLOAD = {"chat.html", "user.json", "users.json", "export_manifest.json", "design_chats"}
_BESIDE_THE_CHATS = "an export's other files, such as uploads, projects and design chats, were not read"
_ENCRYPTED = 1  # a bit of a zip member's flags


def files_at(path: Path, notes: Notes) -> Iterator[File]:
    """Each must be read before the next is asked for."""
    if not path.is_file():
        for found in _worth_reading(records.files_in(path), notes):
            yield from files_at(found, notes)
    elif records.is_zip(path):
        yield from _members(path, notes)
    else:
        yield files.on_disk(path)


def _members(path: Path, notes: Notes) -> Iterator[File]:
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError) as error:
        raise InputError(f"{path} is not a whole zip ({error}); download it again, or move it away") from None
    with archive:
        listed = {path / member.filename.lstrip("/"): member for member in archive.infolist() if not member.is_dir()}
        visible = sorted(name for name in listed if not records.is_hidden(name.relative_to(path)))
        members = {name: listed[name] for name in _worth_reading(visible, notes)}
        files.check_unpacked_size(path, sum(member.file_size for member in members.values()), path.stat().st_size)
        for name, member in members.items():
            if member.flag_bits & _ENCRYPTED or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError(f"{name} has a password or an unusual packing; unpack {path}, and give the folder")
            yield File(name, member.compress_size, partial(archive.open, member))


def _worth_reading(found: Sequence[Path], notes: Notes) -> Iterator[Path]:
    downloads = _downloads(found)
    for path in found:
        if not downloads.isdisjoint(path.parents) and not _CHATS.fullmatch(path.name):
            notes.add(_BESIDE_THE_CHATS, path)
        elif records.may_be_a_log(path) or records.is_zip(path):
            yield path
        else:
            notes.add(NO_LOG, path)


def _downloads(found: Sequence[Path]) -> set[Path]:
    """The folders that are the top of one."""
    with_chats = {path.parent for path in found if _CHATS.fullmatch(path.name)}
    with_a_sign = {each.parent for path in found for each in (path, path.parent) if each.name in _SIGNS_OF_A_DOWNLOAD}
    return with_chats & with_a_sign
