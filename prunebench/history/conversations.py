"""Conversations, and the probes asked in them."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from prunebench.history.history import History
from prunebench.validation import Validated


class Instruction(Validated):
    """A standing instruction that a program can check in an answer."""

    valid_json: bool = False
    max_words: int | None = None
    forbidden: tuple[str, ...] = ()


Fact = tuple[int, ...]  # the indices of the messages that state it, any one of which will do


def each_needed(messages: Iterable[int]) -> tuple[Fact, ...]:
    return tuple((index,) for index in messages)


@dataclass(frozen=True)
class Probe:
    id: str
    position: int  # how many messages precede it
    question: str | None = None  # None for a recorded step, whose query is already in the history
    references: tuple[str, ...] = ()  # each is a right answer
    facts: tuple[Fact, ...] = ()  # its evidence
    answerable: bool = True
    kind: str = "question"
    state: tuple[tuple[str, ...], ...] = ()  # values the next step needs, each with its spellings
    instruction: Instruction | None = None
    labelled_by: str | None = None
    quotes: tuple[str, ...] = ()  # passages of earlier text that the step repeats, as an edit does
    explanation: str = ""  # what the set writes after its reference, which is not scored
    facts_are_certain: bool = True  # False where some message of a fact states it, and it is not known which

    @property
    def evidence(self) -> tuple[int, ...]:
        """The messages of all its facts."""
        return tuple(sorted({index for fact in self.facts for index in fact}))

    @property
    def certain_facts(self) -> tuple[Fact, ...]:
        """Those to write to a file, which cannot say that evidence is uncertain."""
        return self.facts if self.facts_are_certain else ()

    @property
    def is_a_question(self) -> bool:
        return self.question is not None and not self.instruction

    @property
    def is_a_reply(self) -> bool:
        """A recorded step in which the assistant spoke to the user."""
        return self.question is None and self.kind != "tool_step"

    @property
    def has_a_known_answer(self) -> bool:
        return bool(self.references) or not self.answerable


class Recorded(NamedTuple):
    """The tokens that the provider billed for one request."""

    plain: int
    read: int  # from the cache
    written: int
    output: int
    written_for_an_hour: int = 0  # a part of `written`
    dollars: float | None = None
    fast: bool = False
    other_passes: tuple[tuple[str | None, "Recorded"], ...] = ()  # within the request, each with any other model
    unknown_fields: tuple[str, ...] = ()  # token counts that the reader could not price

    @property
    def prompt(self) -> int:
        return self.plain + self.read + self.written


class Step(NamedTuple):
    """One request that the log records."""

    position: int  # how many messages it sent
    length: int  # how many messages the reply has
    time: float | None = None
    model: str | None = None
    usage: Recorded | None = None
    billed: bool = True  # False for the request before a branch, which only warms the cache
    same_start: int | None = None  # where the system prompt or tools differ from the last call's, the characters before
    query: str | None = None  # the user's own words, where the request wraps them in retrieved documents


def digest_of(texts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode(errors="replace")).hexdigest()


@dataclass
class Conversation:
    """One line of messages. A branch, a side chain or a stretch after a compaction is `part_of` another."""

    id: str
    history: History
    probes: list[Probe] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what the loader repaired or left out
    logged_steps: list[Step] | None = None
    part_of: str | None = None
    kind: str | None = None  # the kind of log, if it has no probes of its own
    is_named: bool = False  # its record gives its id, which is otherwise made from its file's name
    forked: bool = False  # its log says that it starts with a copy of another's
    names_requests: bool = False  # its log has the provider's id of each, by which the reader has told copies
    # Only for a log of calls, in which one chat may have many stretches:
    logged_as: str = ""  # the chat's id
    is_the_longest: bool | None = None

    @property
    def unit(self) -> str:
        """The conversation that it counts towards in the statistics."""
        return self.part_of or self.id

    @cached_property
    def digest(self) -> str:
        """Of what was said, whatever the conversation is called."""
        return digest_of(message.content for message in self.history.messages)

    @cached_property
    def steps(self) -> list[Step]:
        if self.logged_steps is not None:
            return self.logged_steps
        history, model = self.history, self.history.envelope.model
        return [Step(at, len(reply), history.messages[at - 1].time, model) for at, reply in history.steps()]
