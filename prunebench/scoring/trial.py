"""A probe at its place in a conversation, and one case of it: all that a metric may read."""

import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from prunebench.errors import Unscored
from prunebench.formats.validity import Fault
from prunebench.history import History
from prunebench.history.conversations import Probe
from prunebench.history.lookup import Lines, Lookup, holders, lines_of
from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned
from prunebench.history.text import mentions
from prunebench.scoring.answerers import Answerer
from prunebench.scoring.items import share_held
from prunebench.scoring.judges import Answered, Exam, Grade, Judge
from prunebench.scoring.meanings import meanings
from prunebench.scoring.retelling import own_texts, reorders, retells
from prunebench.scoring.rewrites import still_said

HOLDERS_READ = 12  # the last messages with a value, which say what it means


class Need(NamedTuple):
    """A value that a step uses, or a passage that it quotes."""

    spellings: tuple[str, ...]
    holders: np.ndarray  # the earlier messages that have it


class _Meanings(dict[tuple[Message, str], frozenset[str]]):
    """Of a value in a message."""


@dataclass
class _OfAdditions:
    """Indexes of the messages that pruners have added to a conversation."""

    lookup: Lookup = field(default_factory=Lookup)
    lines: Lines = field(default_factory=Lines)


def _transcript(conversation: History) -> list[str]:
    return [message.line for message in conversation.messages]


def _folded_system_prompt(conversation: History) -> str:
    return conversation.envelope.system.casefold()


@dataclass(eq=False)
class ProbeContext:
    """A probe in its conversation: what all of its cases share."""

    probe: Probe
    conversation: History
    answerer: Answerer | None = None
    judge: Judge | None = None
    is_replied_to: bool = False  # it is one of the recorded turns on which the model may be asked to reply
    is_pruned: bool = False  # by a cell that gets answers
    actions: list[Any] = field(default_factory=list)  # the model's own on the full history, once it was asked
    _meanings: dict[tuple[str, ...], frozenset[str]] = field(default_factory=dict)

    @property
    def is_graded(self) -> bool:
        """A real model's prose takes a judge. The local reader's phrases are graded by rule."""
        return self.probe.is_a_question and bool(self.judge or (self.answerer and self.answerer.stands_in))

    @cached_property
    def history(self) -> History:
        return self.conversation.at(self.probe.position, self.probe.question)

    @cached_property
    def exam(self) -> Exam:
        whole = self.conversation
        lines = whole.derived(_transcript)
        context = [*filter(None, [whole.envelope.system]), *lines[: self.probe.position]]
        evidence = tuple(lines[index] for index in self.probe.evidence)
        return Exam(
            self.history.query, context, self.probe.references, self.probe.kind, evidence, self.probe.answerable
        )

    @cached_property
    def values(self) -> list[Need]:
        needs = []
        for spellings in self.probe.state:
            found = [i for value in spellings for i in holders(self.conversation, value, before=self.probe.position)]
            needs.append(Need(spellings, np.array(sorted(found), dtype=np.int64)))
        return needs

    @cached_property
    def values_in_the_running_step(self) -> list[bool]:
        """For each value, whether the newest tool call or its results hold it."""
        history = self.history
        running = history.units_with(history.current & history.has("tool"))[history.unit_of]
        return [bool(running[need.holders].any()) for need in self.values]

    @cached_property
    def quotes(self) -> list[Need]:
        lines = lines_of(self.conversation)
        return [
            Need((passage,), np.array(lines.holders(passage, before=self.probe.position), dtype=np.int64))
            for passage in self.probe.quotes
        ]

    def meanings_of(self, need: Need) -> frozenset[str]:
        """In the messages that held the value, and in the step that used it."""
        if need.spellings not in self._meanings:
            messages = self.conversation.messages
            said = [messages[index] for index in need.holders[-HOLDERS_READ:]]
            said += messages[self.probe.position : self.probe.position + 1] if self.probe.question is None else []
            each = [self.meanings_in(message, value) for message in said for value in need.spellings]
            self._meanings[need.spellings] = frozenset().union(*each)
        return self._meanings[need.spellings]

    def meanings_in(self, message: Message, value: str) -> frozenset[str]:
        known = self.conversation.lasting.of(_Meanings)
        if (message, value) not in known:
            known[message, value] = meanings(message, value)
        return known[message, value]

    def release(self) -> None:
        """Let go of what grows with the history, once its cases are scored."""
        for name in ("history", "exam"):
            vars(self).pop(name, None)

    @cached_property
    def needed_messages(self) -> list[int]:
        """The evidence or, for a recorded step, the last message that holds each value it used."""
        last_holders = (int(need.holders[-1]) for need in self.values + self.quotes if len(need.holders))
        return sorted({*self.probe.evidence, *last_holders})


@dataclass(eq=False)
class Trial:
    """A user's metric reads `full`, `pruned`, `question`, `answer` and `reference`."""

    context: ProbeContext
    result: Pruned
    tokens: int
    full_tokens: int
    faults: tuple[list[Fault], list[Fault]]  # the pruner's, and the input's
    answer: str | None = None
    grade: Grade | Unscored | None = None
    forgotten: str = ""  # the words that the judge says its reply forgot
    cell: str = ""

    @property
    def answered(self) -> Answered:
        return Answered(self.context.exam, self.answer or "")

    @cached_property
    def full(self) -> list[Any]:
        return copy.deepcopy([m.raw for m in self.result.history.messages if not m.second_of_pair])

    @cached_property
    def pruned(self) -> list[Any]:
        return copy.deepcopy([m.raw for m in self.result.messages if not m.second_of_pair])

    @property
    def question(self) -> str:
        return self.context.history.query

    @property
    def reference(self) -> str | None:
        return next(iter(self.context.probe.references), None)

    @cached_property
    def facts_left(self) -> list[list[float]]:
        """For each fact, how much is left of each message that states it."""
        answer = " ".join(self.context.probe.references)
        facts = self.context.probe.facts
        return [[still_said(self.result, index, self.question, answer) for index in fact] for fact in facts]

    @cached_property
    def needs_a_model(self) -> bool:
        """Whether something that the probe needs is left only in other words, or the turns are in another order."""
        context, result = self.context, self.result
        values = [tuple(need.holders.tolist()) for need in context.values]
        if (context.probe.facts or values) and reorders(result):
            return True
        gone = [index for fact in context.probe.facts if not any(map(result.keeps, fact)) for index in fact]
        if gone and result.added and share_held(context.probe.references, self.question, "\n".join(self.own_texts)):
            return True  # a note such as "Pet: Biscuit" is as short as a placeholder
        if result.added:  # a value in a message's own rewrite can be looked up there
            gone += [index for each in values if not np.isin(each, result.sources).any() for index in each]
        return any(map(self.retells, gone))

    def retells(self, index: int) -> bool:
        return bool(self.result.added) and retells(self.result, index, self.own_texts)

    @cached_property
    def own_texts(self) -> list[str]:
        return own_texts(self.result)

    @cached_property
    def values_kept(self) -> list[bool]:
        return [self._sends_a_holder(need) or self._says_elsewhere(need) for need in self.context.values]

    @cached_property
    def quotes_kept(self) -> list[bool]:
        return [self._sends_a_holder(need) or self._quotes_elsewhere(need) for need in self.context.quotes]

    @cached_property
    def lost(self) -> list[tuple[str, int]]:
        """Each value or quoted passage that is gone, with the last message that held it."""
        needs = zip(self.context.values + self.context.quotes, self.values_kept + self.quotes_kept, strict=True)
        return [(need.spellings[0], int(need.holders[-1])) for need, kept in needs if not kept and len(need.holders)]

    @property
    def lost_messages(self) -> list[int]:
        return sorted({index for _, index in self.lost})

    @cached_property
    def _kept(self) -> np.ndarray:
        return self.result.kept

    def _sends_a_holder(self, need: Need) -> bool:
        return bool(self._kept[need.holders].any())

    @cached_property
    def _added(self) -> frozenset[int]:
        """The numbers, among all that pruners have added to the conversation, of the messages that this one sends."""
        return frozenset(self.result.added_numbers.tolist()) if self.result.added else frozenset()

    def _says_elsewhere(self, need: Need) -> bool:
        """In the request's own system prompt, or with its meaning in a message that the pruner added or rewrote."""
        context, whole = self.context, self.context.conversation
        system = whole.derived(_folded_system_prompt)
        if any(mentions(system, value) for value in need.spellings):
            return True
        if not self._added:
            return False
        additions = self.result.additions.messages
        lookup = whole.lasting.of(_OfAdditions).lookup
        return any(
            not context.meanings_in(additions[number], value).isdisjoint(context.meanings_of(need))
            for value in need.spellings
            for number in self._added.intersection(lookup.holders(additions, value))
        )

    def _quotes_elsewhere(self, need: Need) -> bool:
        if not self._added:
            return False
        additions = self.result.additions.messages
        lines = self.context.conversation.lasting.of(_OfAdditions).lines.having_read(additions)
        return not self._added.isdisjoint(lines.holders(need.spellings[0], before=len(additions)))
