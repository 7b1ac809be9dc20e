"""What `data=` names, as a stream of conversations."""

import hashlib
import json
import os
import random
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from golden_datasets.readers import logs, records
from golden_datasets.readers.steps import recorded_steps
from prunebench.errors import InputError, unknown
from prunebench.history.conversations import Conversation, Probe
from prunebench.settings import Settings

SETS = Path(__file__).with_name("sets")
DOMAINS = ("support", "coding", "travel", "assistant", "korean")
BUNDLED = {
    "default": ("default",),
    "starter": ("starter",),
    "all": DOMAINS,
    **{domain: (domain,) for domain in DOMAINS},
}


@dataclass
class Survey:
    """What one pass over the data found. That pass meets every bad record before any slow work."""

    conversations: int = 0
    stretches: int = 0
    probes: int = 0
    hash: str = ""
    text_hash: str = ""  # without images, thinking and usage, as a baseline of version 1 has it
    synthetic: bool = False
    without_tools: int = 0  # stretches with tool calls and no definitions
    ids: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)  # "" where a request names none
    columns: dict[str, str] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _as_first_hashed(probe: Probe) -> tuple[Any, ...]:
    """With the fields that a baseline of version 1 was made from."""
    whole = (probe.references[0] + probe.explanation,) if probe.explanation else probe.references
    return astuple(replace(probe, references=whole, quotes=()))[:-2]


class Source(Settings):
    data: Any = "bundled:default"  # a name, or a list of conversations, a DataFrame or a Dataset
    format: str | None = None
    messages_key: str | None = None
    columns: dict[str, str | None] | None = None
    day_first: bool | None = None
    on_error: Literal["stop", "skip"] = "stop"
    limit: int | None = Field(None, ge=1)
    probes: int | None = Field(None, ge=1)
    seed: int = 0

    @field_validator("data")
    @classmethod
    def _readable_twice(cls, data: Any) -> Any:
        if isinstance(data, os.PathLike | int | float):
            return f"./{data}" if str(data) in BUNDLED else str(data)
        return list(data) if isinstance(data, Iterator) else data

    @property
    def name(self) -> str:
        return (
            self.data.removeprefix("bundled:")
            if isinstance(self.data, str)
            else f"a {type(self.data).__name__} in memory"
        )

    def conversations(
        self, skipped: list[str] | None = None, only: Collection[str] | None = None, without: Collection[str] = ()
    ) -> Iterator[Conversation]:
        """Each stretch, with its probes. `only` names conversations, and `without` stretches."""
        stretches = self.read(Survey(skipped=[] if skipped is None else skipped))
        return (self._probed(s) for s in stretches if s.id not in without and (only is None or s.unit in only))

    def survey(self) -> Survey:
        survey, text, rest = Survey(), hashlib.sha256(), hashlib.sha256()
        for conversation in map(self._probed, self.read(survey)):
            history = conversation.history
            survey.probes += len(conversation.probes)
            survey.without_tools += bool(not history.envelope.tools and history.has("calls").any())
            # Of what was read and not of the bytes, so that other line ends or spacing leave a baseline valid.
            said = [(m.role, m.name, m.content, m.protected, m.date, m.time) for m in history.messages]
            read = [conversation.id, history.envelope.system, history.envelope.tools, said]
            probes = [*map(_as_first_hashed, conversation.probes)]
            text.update(json.dumps([read, probes], default=str).encode())
            unseen = [(m.images, m.thinking, m.media_tokens) for m in history.messages]
            rest.update(json.dumps([unseen, history.envelope.schema, conversation.steps], default=str).encode())
        survey.text_hash, survey.hash = text.hexdigest(), hashlib.sha256(text.digest() + rest.digest()).hexdigest()
        return survey

    def read(self, survey: Survey) -> Iterator[Conversation]:
        """Each stretch, with no probes made from its steps. Once it is exhausted, `survey` says what was read."""
        if self.format and self.format not in logs.FORMAT_NAMES:
            raise unknown("format", self.format, logs.FORMAT_NAMES)
        reading = logs.Reading(self.format, self.messages_key, self.day_first, self.columns or {})
        units, models, used, repeats = dict[str, None](), dict[str, None](), set[str](), Counter[str]()
        for conversation in self._each(reading, survey.skipped):
            given = conversation.id
            while conversation.id in used:
                repeats[given] += 1
                conversation.id = f"{given}#{repeats[given] + 1}"
            if conversation.unit not in units and len(units) == self.limit:
                break
            used.add(conversation.id)
            units[conversation.unit] = None
            models |= {step.model or "": None for step in conversation.steps}
            reading.notes.update(conversation.notes)
            yield conversation
        survey.notes = [f"{note} ({count})" for note, count in reading.notes.items() if count]
        if not units:
            causes = [f"; the first record that was skipped: {first}" for first in survey.skipped[:1]]
            raise InputError(
                f"{self.name} holds no conversation{''.join(causes or (f'; {note}' for note in survey.notes[:3]))}"
            )
        survey.conversations, survey.stretches, survey.ids, survey.models = len(units), len(used), [*units], [*models]
        survey.columns, survey.synthetic = reading.columns_used, self.name in BUNDLED

    def _each(self, reading: logs.Reading, skipped: list[str]) -> Iterator[Conversation]:
        def attempts(readers: Iterator[logs.Reader]) -> Iterator[Conversation]:
            try:
                for read in readers:
                    try:
                        yield read()
                    except InputError as error:
                        self._skip(error, skipped)
            except InputError as error:
                self._skip(error, skipped, " (and the rest of this file)")

        for name, stream in self._streams():
            yield from attempts(logs.readers(stream, name, reading))
        yield from attempts(logs.stitched(Path(self.name).stem, reading))

    def _skip(self, error: InputError, skipped: list[str], extent: str = "") -> None:
        if self.on_error == "stop":
            raise error
        skipped.append(f"{error}{extent}")

    def _streams(self) -> Iterator[tuple[str, Iterator[records.Record]]]:
        if not isinstance(self.data, str):
            yield "data", records.in_memory(self.data)
        elif self.data.startswith("hf:"):
            yield Path(self.data[3:]).name, records.read_hub(self.data[3:])
        else:
            yield from ((file.stem, records.read_file(file, self.columns or {})) for file in self._files())

    def _files(self) -> list[Path]:
        name, path = self.data.removeprefix("bundled:"), Path(self.data).expanduser()
        if self.data in BUNDLED and path.exists():
            raise InputError(
                f"data={name} names both a bundled set and {path.resolve()}; give data=bundled:{name} or data=./{name}"
            )
        if name in BUNDLED:
            return [SETS / f"{each}.jsonl" for each in BUNDLED[name]]
        if not path.exists():
            raise InputError(
                f"{self.data} does not exist; give a file, a folder, hf:NAME, or one of: {', '.join(BUNDLED)}"
            )
        return records.files_in(path)

    def _probed(self, conversation: Conversation) -> Conversation:
        probes = conversation.probes = recorded_steps(conversation) if conversation.kind else conversation.probes
        if self.probes and len(probes) > self.probes:
            chosen = random.Random(f"{self.seed} {conversation.id}").sample(range(len(probes)), self.probes)
            conversation.probes = [probes[index] for index in sorted(chosen)]
        return conversation
