"""What `data=` names, as a stream of conversations."""

import hashlib
import json
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import astuple, dataclass, field
from itertools import islice
from pathlib import Path
from typing import Literal

from pydantic import Field

from golden_datasets.readers import logs, records
from prunebench.errors import InputError, unknown
from prunebench.history.conversations import Conversation
from prunebench.settings import Settings

SETS = Path(__file__).with_name("sets")
DOMAINS = ("support", "coding", "travel", "assistant", "korean")
BUNDLED = {"default": ("default",), "all": DOMAINS, **{domain: (domain,) for domain in DOMAINS}}


@dataclass
class Survey:
    """What one pass over the data found. That pass meets every bad record before any slow work."""

    conversations: int = 0
    probes: int = 0
    hash: str = ""
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Source(Settings):
    data: str = "default"
    format: str | None = None
    messages_key: str | None = None
    day_first: bool | None = None
    on_error: Literal["stop", "skip"] = "stop"
    limit: int | None = Field(None, ge=1)
    probes: int | None = Field(None, ge=1)
    seed: int = 0

    def conversations(self, skipped: list[str] | None = None) -> Iterator[Conversation]:
        return islice(self._read([] if skipped is None else skipped), self.limit)

    def survey(self) -> Survey:
        survey, digest, notes = Survey(), hashlib.sha256(), Counter[str]()
        for conversation in self.conversations(survey.skipped):
            history = conversation.history
            survey.conversations += 1
            survey.probes += len(conversation.probes)
            notes.update(conversation.notes)
            # Of what was read and not of the bytes, so that other line ends or spacing leave a baseline valid.
            said = [(m.role, m.name, m.content, m.protected, m.date, m.time) for m in history.messages]
            read = [conversation.id, history.envelope.system, history.envelope.tools, said]
            digest.update(json.dumps([read, [*map(astuple, conversation.probes)]], default=str).encode())
        if not survey.conversations:
            cause = f"; the first record that was skipped: {survey.skipped[0]}" if survey.skipped else ""
            raise InputError(f"{self.data} holds no conversation{cause}")
        survey.hash = digest.hexdigest()
        survey.notes = [f"{note} ({count})" for note, count in notes.items()]
        return survey

    def _read(self, skipped: list[str]) -> Iterator[Conversation]:
        if self.format and self.format not in logs.FORMAT_NAMES:
            raise unknown("format", self.format, logs.FORMAT_NAMES)
        reading, used, repeats = logs.Reading(self.format, self.messages_key, self.day_first), set(), Counter[str]()
        for name, stream in self._streams():
            try:
                for read in logs.readers(stream, name, reading):
                    try:
                        conversation = read()
                    except InputError as error:
                        self._skip(error, skipped)
                        continue
                    given = conversation.id
                    while conversation.id in used:
                        repeats[given] += 1
                        conversation.id = f"{given}#{repeats[given] + 1}"
                    used.add(conversation.id)
                    yield self._sampled(conversation)
            except InputError as error:
                self._skip(error, skipped, " (and the rest of this file)")

    def _skip(self, error: InputError, skipped: list[str], extent: str = "") -> None:
        if self.on_error == "stop":
            raise error
        skipped.append(f"{error}{extent}")

    def _streams(self) -> Iterator[tuple[str, Iterator[records.Record]]]:
        if self.data.startswith("hf:"):
            yield Path(self.data[3:]).name, records.read_hub(self.data[3:])
            return
        path = Path(self.data).expanduser()
        if self.data in BUNDLED:
            paths = [SETS / f"{name}.jsonl" for name in BUNDLED[self.data]]
        elif path.exists():
            paths = records.files_in(path)
        else:
            raise InputError(
                f"{self.data} does not exist; give a file, a folder, hf:NAME, or one of: {', '.join(BUNDLED)}"
            )
        yield from ((file.stem, records.read_file(file)) for file in paths)

    def _sampled(self, conversation: Conversation) -> Conversation:
        probes = conversation.probes
        if self.probes and len(probes) > self.probes:
            chosen = random.Random(f"{self.seed} {conversation.id}").sample(range(len(probes)), self.probes)
            conversation.probes = [probes[index] for index in sorted(chosen)]
        return conversation
