"""What `data=` names, as a stream of conversations."""

import os
import random
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field, field_validator

from golden_datasets.copies import Copies
from golden_datasets.readers import logs, records
from golden_datasets.readers.needs import as_needed
from golden_datasets.readers.steps import recorded_steps
from golden_datasets.survey import DataHash, Survey
from prunebench.errors import InputError, unknown
from prunebench.history.conversations import Conversation, Probe
from prunebench.validation import Validated

SETS = Path(__file__).with_name("sets")
DOMAINS = ("support", "coding", "travel", "assistant", "korean")
BUNDLED = {
    "default": ("default",),
    "starter": ("starter",),
    "demo": ("demo",),
    "all": DOMAINS,
    **{domain: (domain,) for domain in DOMAINS},
}


class Source(Validated):
    data: Any = "bundled:default"  # a name, or a list of conversations, a DataFrame or a Dataset
    format: str | None = None
    messages_key: str | None = None
    columns: dict[str, str | None] | None = None
    day_first: bool | None = None
    on_error: Literal["stop", "skip"] = "stop"
    limit: int | None = Field(None, ge=1)
    probes: int | None = Field(None, ge=1)
    seed: int = 0
    merges_copies: ClassVar[bool] = True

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
        survey, digest = Survey(), DataHash()
        for stretch in self.read(survey, lambda as_logged: digest.add(as_logged, self._probes_of(as_logged))):
            survey.count(stretch, self.probes)
        survey.text_hash, survey.hash = digest.of_text, digest.of_all
        return survey

    def read(self, survey: Survey, see: Callable[[Conversation], object] = lambda _: None) -> Iterator[Conversation]:
        """Each stretch, with no probes made from its steps. Once it is exhausted, `survey` says what was read.

        `see` is shown each one as its log has it, before copies are merged.
        """
        if self.format and self.format not in logs.FORMAT_NAMES:
            raise unknown("format", self.format, logs.FORMAT_NAMES)
        reading = logs.Reading(self.format, self.messages_key, self.day_first, self.columns or {})
        names, copies, units = _Names(), Copies(), set[str]()
        for as_logged in self._each(reading, survey.skipped):
            given_id, as_logged.id = as_logged.id, names.unique(as_logged.id)
            stretch = copies.merge(as_logged, given_id) if self.merges_copies else as_logged
            if stretch and stretch.unit not in units and len(units) == self.limit:
                break
            see(as_logged)
            if stretch is not as_logged:
                reading.notes["a copy, snapshot or fork counts as a part of the conversation that it repeats"] += 1
            if stretch:
                units.add(stretch.unit)
                reading.notes.update(stretch.notes)
                survey.note(stretch)
                yield stretch
        survey.notes = [f"{note} ({count})" for note, count in reading.notes.items() if count]
        if not units:
            causes = [f"the first record that was skipped: {first}" for first in survey.skipped[:1]]
            raise InputError("; ".join([f"{self.name} holds no conversation", *(causes or survey.notes[:3])]))
        survey.conversations, survey.columns, survey.synthetic = len(units), reading.columns_used, self.name in BUNDLED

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

    def _probes_of(self, stretch: Conversation) -> list[Probe]:
        probes = recorded_steps(stretch) if stretch.kind else stretch.probes
        if not self.probes or len(probes) <= self.probes:
            return probes
        chosen = random.Random(f"{self.seed} {stretch.id}").sample(range(len(probes)), self.probes)
        return [probes[index] for index in sorted(chosen)]

    def _probed(self, stretch: Conversation) -> Conversation:
        stretch.probes = self._probes_of(stretch)
        if stretch.kind:
            stretch.probes = [as_needed(probe, stretch.history) for probe in stretch.probes]
        return stretch


class _Names:
    """An id that comes again gets a number."""

    def __init__(self) -> None:
        self._used: set[str] = set()
        self._repeats: Counter[str] = Counter()

    def unique(self, given: str) -> str:
        name = given
        while name in self._used:
            self._repeats[given] += 1
            name = f"{given}#{self._repeats[given] + 1}"
        self._used.add(name)
        return name
