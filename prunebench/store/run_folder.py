"""The run folder. A stretch counts once its line is in conversations.jsonl, so a cut-off run stays whole."""

import json
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pydantic import ValidationError

from prunebench.errors import InputError, writing
from prunebench.store import migrations
from prunebench.store.manifest import FORMAT_VERSION, Json, Manifest
from prunebench.store.records import Case, Result, Stretch
from prunebench.validation import first_fault

MANIFEST, CASES, CONVERSATIONS = "manifest.json", "cases.jsonl", "conversations.jsonl"
AUDIT, REVIEW = "audit.jsonl", "review.jsonl"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def stored_manifest(self) -> Json:
        """As the file has it, whichever release wrote it."""
        file = self.path / MANIFEST
        try:
            stored = json.loads(file.read_text("utf-8-sig"))
            version = int(stored["format_version"])
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(f"{self.path} is not a run folder: it has no readable {MANIFEST}") from None
        if version > FORMAT_VERSION:
            raise InputError(f"{file} was written by a newer prunebench; upgrade")
        return dict(stored)

    def manifest(self) -> Manifest:
        stored = self.stored_manifest()
        if stored["format_version"] < FORMAT_VERSION:
            stored = migrations.manifest(stored)
        try:
            return Manifest.model_validate(stored)
        except ValidationError as error:
            raise InputError(f"{self.path / MANIFEST}: {first_fault(error)}; run the sweep again") from None

    def write_manifest(self, manifest: Manifest) -> None:
        partial = self.path / f"{MANIFEST}.partial"
        with writing(partial):
            partial.write_text(json.dumps(manifest.model_dump(mode="json"), indent=1), "utf-8")
        partial.replace(self.path / MANIFEST)

    def append(self, result: Result) -> None:
        self._add(CASES, [case.line() for case in result.cases])
        for name, audits in ((AUDIT, result.audits), (REVIEW, [each for each in result.audits if each["review"]])):
            if audits:
                self._add(name, [json.dumps(audit) + "\n" for audit in audits])
        files = [self.path / name for name in (CASES, AUDIT, REVIEW)]
        ends = {file.name: file.stat().st_size for file in files if file.exists()}
        record = result.stretch.model_dump(exclude_defaults=True) | {"cases": len(result.cases), "ends": ends}
        self._add(CONVERSATIONS, [json.dumps(record) + "\n"])

    def _add(self, name: str, lines: list[str]) -> None:
        with writing(self.path / name), (self.path / name).open("a", encoding="utf-8", newline="") as file:
            file.writelines(lines)
            file.flush()
            os.fsync(file.fileno())

    def rewind(self) -> set[str]:
        """Cut off whatever a stopped run left half done, and return the stretches that it finished."""
        done, ends, size = set(), {}, 0
        for line, record in self._lines(CONVERSATIONS):
            if record.get("partial") or not self._holds(record):
                break
            done.add(record["id"])
            ends, size = record["ends"], size + len(line)
        for name, end in {CASES: 0, AUDIT: 0, REVIEW: 0, **ends, CONVERSATIONS: size}.items():
            if (self.path / name).exists():
                os.truncate(self.path / name, end)
        return done

    def is_whole(self) -> bool:
        records = [record for _, record in self._lines(CONVERSATIONS)]
        if any(record.get("partial") for record in records):
            return False
        return len(records) == self.manifest().data.stretches and self._holds(records[-1])

    def _holds(self, record: Json) -> bool:
        """Whether the files are as long as they were when this stretch was done."""
        files = {self.path / name: end for name, end in record["ends"].items()}
        return all(file.exists() and file.stat().st_size >= end for file, end in files.items())

    def results(self) -> Iterator[Result]:
        version = self.stored_manifest()["format_version"]
        case_lines = self._lines(CASES)
        for _, record in self._lines(CONVERSATIONS):
            cases = [case for _, case in islice(case_lines, record["cases"])]
            if len(cases) < record["cases"]:
                raise InputError(f"{self.path / CASES} lacks cases of conversation {record['id']}; run the sweep again")
            if version < FORMAT_VERSION:
                yield migrations.result(version, record, cases)
            else:
                yield Result(Stretch.model_validate(record), [Case(**case) for case in cases])

    def _lines(self, name: str) -> Iterator[tuple[bytes, Json]]:
        path = self.path / name
        if not path.exists():
            return
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.endswith(b"\n"):  # a last line with no end was being written when the run stopped
                    try:
                        yield line, json.loads(line)
                    except ValueError:
                        raise InputError(f"{path}, line {number}: broken JSON; run the sweep again") from None
