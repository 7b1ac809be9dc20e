"""What one pass over the data finds. That pass meets every bad record before any slow work."""

import hashlib
import json
from collections import Counter
from dataclasses import astuple, dataclass, field
from typing import Any

from golden_datasets.evidence import lacks_evidence
from prunebench.billing.tariffs import Tariff, tariffs_of
from prunebench.history.conversations import Conversation, Probe, Step
from prunebench.languages import speaks_english


@dataclass
class Survey:
    conversations: int = 0
    stretches: int = 0
    synthetic: bool = False
    kinds: list[str] = field(default_factory=list)  # of log
    models: list[str] = field(default_factory=list)  # "" where a request names none
    columns: dict[str, str] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Only a run needs the rest, which `count` and `DataHash` fill in.
    probes: int = 0
    questions: int = 0
    unmarked: int = 0  # questions with a reference and no evidence marks
    english_questions: int = 0  # which the local reader can read
    hash: str = ""
    text_hash: str = ""
    without_tools: int = 0  # stretches with tool calls and no definitions
    in_other_languages: int = 0  # stretches that are not in English
    chat_characters: int = 0  # without tool calls and results
    has_documents: bool = False  # some request wraps the user's words in retrieved text
    has_times: bool = False  # on messages, where a pruner could read them
    takes_breakpoints: bool = True
    tariffs: Counter[Tariff] = field(default_factory=Counter)  # with the requests under each
    longest: dict[str, tuple[int, str]] = field(default_factory=dict)  # each conversation's stretch: size and digest

    @property
    def digests(self) -> dict[str, str]:
        """For each conversation, one of its content that no name or order of files changes."""
        return {id: digest for id, (_, digest) in self.longest.items()}

    def work(self, settings: int) -> int:
        """Counted in requests to prune. To embed a token of chat takes about as long as to prune one request."""
        return settings * (self.questions + self.tariffs.total()) + self.chat_characters // 4

    def note(self, stretch: Conversation) -> None:
        self.stretches += 1
        self.kinds = [*dict.fromkeys([*self.kinds, stretch.kind or "a set with probes of its own"])]
        self.models = [*dict.fromkeys([*self.models, *(step.model or "" for step in stretch.steps)])]

    def count(self, stretch: Conversation) -> None:
        history = stretch.history
        self.in_other_languages += not history.derived(speaks_english)
        if not history.envelope.tools and history.has("calls").any():
            self.without_tools += 1
        self.has_times |= any(message.without_time() is not message for message in history.messages)
        self.chat_characters += sum(len(message.text) for message in history.messages)
        self.has_documents |= any(step.query for step in stretch.steps)
        self.takes_breakpoints &= history.format.takes_breakpoints
        self.tariffs.update(tariffs_of(stretch.steps))
        self.longest[stretch.unit] = max(self.longest.get(stretch.unit, (0, "")), (len(history), stretch.digest))

    def count_probes(self, probes: list[Probe], stretch: Conversation) -> None:
        questions = sum(probe.is_a_question for probe in probes)
        self.probes += len(probes)
        self.questions += questions
        self.unmarked += sum(map(lacks_evidence, probes))
        if stretch.history.derived(speaks_english):
            self.english_questions += questions


class DataHash:
    """Of what was read and not of the bytes, so that other line ends or spacing leave a baseline valid.

    Baselines hold it, so what goes into it never changes.
    """

    def __init__(self) -> None:
        self._text, self._rest = hashlib.sha256(), hashlib.sha256()

    def add(self, stretch: Conversation, probes: list[Probe]) -> None:
        messages, envelope = stretch.history.messages, stretch.history.envelope
        said = [(m.role, m.name, m.content, m.protected, m.date, m.time) for m in messages]
        read = [stretch.id, envelope.system, envelope.tools, said]
        self._text.update(json.dumps([read, [*map(_probe_fields, probes)]], default=str).encode())
        unseen = [(m.images, m.thinking, m.media_tokens) for m in messages]
        steps = [*map(_step_fields, stretch.steps)]
        self._rest.update(json.dumps([unseen, envelope.schema, steps], default=str).encode())

    @property
    def of_text(self) -> str:
        """Without images, thinking and usage, as a baseline of version 1 has it."""
        return self._text.hexdigest()

    @property
    def of_all(self) -> str:
        return hashlib.sha256(self._text.digest() + self._rest.digest()).hexdigest()


def _probe_fields(probe: Probe) -> tuple[Any, ...]:
    id, position, question, references, facts, *others = astuple(probe)[:10]
    if probe.explanation:
        references = (references[0] + probe.explanation,)
    evidence = [fact[0] if len(fact) == 1 else fact for fact in facts]
    return id, position, question, references, evidence, *others


def _step_fields(step: Step) -> tuple[Any, ...]:
    return step.position, step.length, step.time, step.model, step.usage and step.usage[:6], step.billed
