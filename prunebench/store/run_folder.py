"""The run folder. A conversation counts once its line is in conversations.jsonl, so a cut-off run stays whole."""

import base64
import json
import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from prunebench.errors import InputError

FORMAT_VERSION = 2
MANIFEST, CASES, CONVERSATIONS = "manifest.json", "cases.jsonl", "conversations.jsonl"
Json = dict[str, Any]


@dataclass(frozen=True)
class Cell:
    strategy: str
    params: Json = field(default_factory=dict)
    control: bool = False
    function: bool = False  # a user's function, by its own name

    @property
    def settings(self) -> Json:
        """The parameters, with those of a chain's steps and a function's arguments each under a name of its own."""
        found = {name: value for name, value in self.params.items() if name not in ("steps", "kwargs")}
        for number, step in enumerate(self.params.get("steps", []), 1):
            found |= {f"{number}.{name}": value for name, value in Cell("", step).settings.items()}
        return found | dict(self.params.get("kwargs", {}))

    @property
    def label(self) -> str:
        return " ".join([self.strategy, *(f"{name}={override(value)}" for name, value in self.params.items())])


def override(value: Any) -> str:
    """A value as the command line spells it."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{override(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(override, value)) + "]"
    plain = isinstance(value, str) and value.replace(".", "_").isidentifier() and value.isascii()
    return value if plain and value not in ("null", "true", "false") else json.dumps(value, ensure_ascii=False)


@dataclass
class Case:
    conversation: str
    probe: str
    cell: str
    scores: dict[str, float] = field(default_factory=dict)
    unscored: dict[str, str] = field(default_factory=dict)  # metric: reason
    answer: str | None = None
    reasons: dict[str, str] = field(default_factory=dict)  # the judge's, by metric
    unchanged: bool = False  # the pruner returned the history as it was
    error: str | None = None  # why the pruner returned nothing
    raised: bool = False  # that reason is an exception in a user's function
    fault: str | None = None  # the provider rule that the pruner broke
    fallback: str | None = None
    decisions: str | None = None  # packed: a `Reason` for each message
    message_scores: str | None = None  # packed; kept for the cases that lose most
    added: list[str] = field(default_factory=list)
    lost: list[tuple[str, int]] = field(default_factory=list)  # each value that the step lacks, and where it stood

    def line(self) -> str:
        return json.dumps({name: value for name, value in vars(self).items() if value or value == ""}) + "\n"


@dataclass
class Result:
    """All that one conversation adds to a run."""

    conversation: Json  # its id, messages, probes and each cell's replay
    cases: list[Case]
    audits: list[Json] = field(default_factory=list)


def pack(values: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(values.tobytes(), 3)).decode()


def unpack(text: str, dtype: str | np.dtype) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype=dtype)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def manifest(self) -> Json:
        file = self.path / MANIFEST
        try:
            manifest = json.loads(file.read_text("utf-8-sig"))
            version = int(manifest["format_version"])
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(f"{self.path} is not a run folder: it has no readable {MANIFEST}") from None
        if version > FORMAT_VERSION:
            raise InputError(f"{file} was written by a newer prunebench; upgrade")
        return dict(manifest)

    def write_manifest(self, manifest: Json) -> None:
        partial = self.path / f"{MANIFEST}.partial"
        partial.write_text(json.dumps({"format_version": FORMAT_VERSION, **manifest}, indent=1), "utf-8")
        partial.replace(self.path / MANIFEST)

    def append(self, result: Result) -> None:
        audits = [json.dumps(audit) + "\n" for audit in result.audits]
        sampled = [line for line, audit in zip(audits, result.audits, strict=True) if audit["review"]]
        files = {CASES: [case.line() for case in result.cases], "audit.jsonl": audits, "review.jsonl": sampled}
        for name, lines in files.items():
            if lines or name == CASES:
                self._add(name, lines)
        ends = {name: (self.path / name).stat().st_size for name in files if (self.path / name).exists()}
        self._add(CONVERSATIONS, [json.dumps({**result.conversation, "cases": len(result.cases), "ends": ends}) + "\n"])

    def _add(self, name: str, lines: list[str]) -> None:
        with (self.path / name).open("a", encoding="utf-8", newline="") as file:
            file.writelines(lines)
            file.flush()
            os.fsync(file.fileno())

    def rewind(self) -> set[str]:
        """Cut off whatever a stopped run left half done, and return the conversations that it finished."""
        done, ends, size = set(), {}, 0
        for line, record in self._lines(CONVERSATIONS):
            if record.get("partial") or not self._holds(record):
                break
            done.add(record["id"])
            ends, size = record["ends"], size + len(line)
        for name, end in {CASES: 0, "audit.jsonl": 0, "review.jsonl": 0, **ends, CONVERSATIONS: size}.items():
            if (self.path / name).exists():
                os.truncate(self.path / name, end)
        return done

    def is_whole(self) -> bool:
        records = list(self._lines(CONVERSATIONS))
        return len(records) == self.manifest()["data"].get("stretches") and self._holds(records[-1][1])

    def _holds(self, record: Json) -> bool:
        """Whether the files are as long as they were when this conversation was done."""
        return all(
            (file := self.path / name).exists() and file.stat().st_size >= end for name, end in record["ends"].items()
        )

    def conversations(self) -> Iterator[Json]:
        return (record for _, record in self._lines(CONVERSATIONS))

    def results(self) -> Iterator[Result]:
        cases = self._lines(CASES)
        for record in self.conversations():
            found = [Case(**case) for _, (_, case) in zip(range(record["cases"]), cases, strict=False)]
            if len(found) < record["cases"]:
                raise InputError(f"{self.path / CASES} lacks cases of conversation {record['id']}; run the sweep again")
            yield Result(record, found)

    def _lines(self, name: str) -> Iterator[tuple[bytes, Json]]:
        if not (self.path / name).exists():
            return
        with (self.path / name).open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.endswith(b"\n"):  # a last line with no end was being written when the run stopped
                    try:
                        yield line, json.loads(line)
                    except ValueError:
                        raise InputError(
                            f"{self.path / name}, line {number}: broken JSON; run the sweep again"
                        ) from None
