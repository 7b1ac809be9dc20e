"""What `data=` names, as a stream of conversations."""

import os
import random
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field, field_validator

from golden_datasets.copies import Copies
from golden_datasets.evidence import with_evidence
from golden_datasets.questions import Sheet
from golden_datasets.readers import files, folders, logs, records
from golden_datasets.readers.needs import as_needed
from golden_datasets.readers.notes import LeftOut, Notes
from golden_datasets.readers.steps import recorded_steps
from golden_datasets.survey import DataHash, Survey
from prunebench.errors import InputError, unknown
from prunebench.history.conversations import Conversation, Probe
from prunebench.models.cache import MemoryCache
from prunebench.models.span_reader import SpanReader
from prunebench.validation import Validated

SETS = Path(__file__).with_name("sets")
DOMAINS = ("support", "coding", "travel", "assistant", "korean")
BUNDLED = {
    "default": ("default",),
    "starter": ("starter",),
    "demo": ("demo",),
    "demo_chats": ("demo_chats",),
    "all": DOMAINS,
    **{domain: (domain,) for domain in DOMAINS},
}


class Source(Validated):
    """Where conversations come from, and how to read them.

    Args:
        data: A bundled set's name, a path, `hf:NAME`, a list of conversations, a DataFrame or a Dataset.
        questions: A CSV or .xlsx sheet of questions and expected answers.
        format: The messages' format, where their structure does not tell it.
        messages_key: Where a record keeps its messages, such as "request.messages".
        columns: A table's own names for `conversation`, `role`, `content`, `order` and `timestamp`.
        day_first: Whether 01/02/2026 is in February, where the data leaves that open.
        on_error: Whether a bad record stops the reading, or is skipped.
        limit: Read only this many conversations.
        probes: Keep a sample of this many probes from each.
        seed: The seed of that sample.

    Example:
        for conversation in Source(data="logs/", limit=10).conversations():
            print(conversation.id)
    """

    data: Any = "bundled:default"
    questions: str | None = None
    format: str | None = None
    messages_key: str | None = None
    columns: dict[str, str | None] | None = None
    day_first: bool | None = None
    on_error: Literal["stop", "skip"] = "stop"
    limit: int | None = Field(None, ge=1)
    probes: int | None = Field(None, ge=1)
    seed: int = 0
    drafted: Path | None = Field(None, exclude=True)  # the sheet that a run has written for questions=draft
    merges_copies: ClassVar[bool] = True

    @field_validator("data")
    @classmethod
    def _readable_twice(cls, data: Any) -> Any:
        if isinstance(data, os.PathLike | int | float):
            return f"./{data}" if str(data) in BUNDLED else str(data)
        return list(data) if isinstance(data, Iterator) else data

    @field_validator("questions", mode="before")
    @classmethod
    def _as_text(cls, path: Any) -> Any:
        return os.fspath(path) if isinstance(path, os.PathLike) else path

    @property
    def name(self) -> str:
        return (
            self.data.removeprefix("bundled:")
            if isinstance(self.data, str)
            else f"a {type(self.data).__name__} in memory"
        )

    @property
    def drafts_questions(self) -> bool:
        return self.questions == "draft"

    def conversations(
        self, skipped: list[str] | None = None, only: Collection[str] | None = None, without: Collection[str] = ()
    ) -> Iterator[Conversation]:
        """Each stretch, with its probes. `only` names conversations, and `without` stretches."""
        stretches = self.read(Survey(skipped=[] if skipped is None else skipped))
        reader = self.evidence_reader()
        for stretch in stretches:
            if stretch.id not in without and (only is None or stretch.unit in only):
                stretch.probes = [_completed(probe, stretch, reader) for probe in self._probes_of(stretch)]
                yield stretch

    def evidence_reader(self) -> SpanReader:
        """It is loaded only if a question has no evidence marks, and several messages could hold its answer."""
        return SpanReader(MemoryCache())

    def survey(self) -> Survey:
        survey, digest = Survey(), DataHash()
        for stretch in self.read(survey, lambda as_logged: digest.add(as_logged, self._probes_of(as_logged))):
            survey.count(stretch)
            if self._takes_its_steps(stretch):
                steps = sum(step.billed for step in stretch.steps)
                survey.probes += min(steps, self.probes or steps)
                survey.count_probes(stretch.probes, stretch)
            else:
                survey.count_probes(self._probes_of(stretch), stretch)
        survey.text_hash, survey.hash = digest.of_text, digest.of_all
        return survey

    def read(self, survey: Survey, see: Callable[[Conversation], object] = lambda _: None) -> Iterator[Conversation]:
        """Each stretch, with no probes made from its steps. Once it is exhausted, `survey` says what was read.

        `see` is shown each one as its log has it, before copies are merged.
        """
        reading = self._reading()
        names, copies, units = _Names(), Copies(), set[str]()
        sheet = self._sheet(reading.notes)
        for as_logged in self._each(reading, survey.skipped):
            given_id, as_logged.id = as_logged.id, names.unique(as_logged.id)
            if sheet:
                as_logged.probes += sheet.probes_for(as_logged)
            stretch = copies.merge(as_logged, given_id) if self.merges_copies else as_logged
            if stretch and stretch.unit not in units and len(units) == self.limit:
                break
            see(as_logged)
            if stretch is not as_logged:
                reading.notes.add("a copy, snapshot or fork counts as a part of the conversation that it repeats")
            if stretch:
                units.add(stretch.unit)
                _take_notes(stretch, reading.notes)
                survey.note(stretch)
                yield stretch
        else:  # all of the data was read
            if sheet and units and (error := sheet.unmatched()):
                self._skip(error, survey.skipped)
        survey.notes = reading.notes.lines()
        if not units:
            raise InputError("; ".join([f"{self.name} holds no conversation", *_why_nothing_was_read(survey)]))
        survey.conversations, survey.columns, survey.synthetic = len(units), reading.columns_used, self.name in BUNDLED

    def _sheet(self, notes: Notes) -> Sheet | None:
        if self.drafts_questions:
            return Sheet(self.drafted, notes, may_be_empty=True) if self.drafted else None
        return Sheet(Path(self.questions).expanduser(), notes) if self.questions else None

    def _reading(self) -> logs.Reading:
        if self.format and self.format not in logs.FORMAT_NAMES:
            raise unknown("format", self.format, logs.FORMAT_NAMES)
        return logs.Reading(self.format, self.messages_key, self.day_first, self.columns or {})

    def _each(self, reading: logs.Reading, skipped: list[str]) -> Iterator[Conversation]:
        def attempts(readers: Iterator[logs.Reader]) -> Iterator[Conversation]:
            try:
                for read in readers:
                    try:
                        yield read()
                    except LeftOut as note:
                        reading.notes.add(str(note))
                    except InputError as error:
                        self._skip(error, skipped)
            except InputError as error:
                self._skip(error, skipped, " (and the rest of this file)")

        for readers in self._readers(reading):
            yield from attempts(readers)
        yield from attempts(logs.stitched(Path(self.name).stem, reading))

    def _skip(self, error: InputError, skipped: list[str], extent: str = "") -> None:
        if self.on_error == "stop":
            raise error
        skipped.append(f"{error}{extent}")

    def _readers(self, reading: logs.Reading) -> Iterator[Iterator[logs.Reader]]:
        """Those of each file."""
        if not isinstance(self.data, str):
            yield logs.readers(records.in_memory(self.data), "data", reading)
        elif self.data.startswith("hf:"):
            yield logs.readers(records.read_hub(self.data[3:]), Path(self.data[3:]).name, reading)
        else:
            for path in self._paths():
                yield from self._readers_at(path, reading)

    def _readers_at(self, path: Path, reading: logs.Reading) -> Iterator[Iterator[logs.Reader]]:
        for file in folders.files_at(path, reading.notes):
            stream, name = records.read_file(file, self.columns or {}), files.unpacked(file.path).stem
            yield logs.readers(stream, name, reading, among_others=None if file.path == path else file.path)

    def _paths(self) -> list[Path]:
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
        return [path]

    def _takes_its_steps(self, stretch: Conversation) -> bool:
        """A log's recorded steps are its probes, unless the user brings questions."""
        return bool(stretch.kind) and (not self.questions or self.drafts_questions)

    def _probes_of(self, stretch: Conversation) -> list[Probe]:
        if self._takes_its_steps(stretch):
            return self._sampled(recorded_steps(stretch), stretch) + stretch.probes
        return self._sampled(stretch.probes, stretch)

    def _sampled(self, probes: list[Probe], stretch: Conversation) -> list[Probe]:
        if not self.probes or len(probes) <= self.probes:
            return probes
        chosen = random.Random(f"{self.seed} {stretch.id}").sample(range(len(probes)), self.probes)
        return [probes[index] for index in sorted(chosen)]


def _completed(probe: Probe, stretch: Conversation, reader: SpanReader) -> Probe:
    is_from_a_log = bool(stretch.kind) and probe.question is None
    return as_needed(probe, stretch.history) if is_from_a_log else with_evidence(probe, stretch.history, reader)


def _why_nothing_was_read(survey: Survey) -> list[str]:
    if survey.skipped:
        return [f"the first record that was skipped: {survey.skipped[0]}"]
    return survey.notes[:3]


def _take_notes(stretch: Conversation, notes: Notes) -> None:
    for note in stretch.notes:
        notes.add(note)
    for step in stretch.steps:
        if step.usage and step.usage.unknown_fields:
            notes.unknown.update(f"the usage field {name}" for name in step.usage.unknown_fields)


class _Names:
    """An id that comes again gets a number."""

    def __init__(self) -> None:
        self._used: set[str] = set()
        self._repeats: Counter[str] = Counter()

    def unique(self, given: str) -> str:
        name = given = given.encode(errors="replace").decode()  # half an emoji could not be written to a file
        while name in self._used:
            self._repeats[given] += 1
            name = f"{given}#{self._repeats[given] + 1}"
        self._used.add(name)
        return name
