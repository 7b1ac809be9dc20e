"""A probe at its place in a conversation, and one case of it: all that a metric may read."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from prunebench.formats.validity import Fault
from prunebench.history import History
from prunebench.history.conversations import Probe
from prunebench.history.lookup import Lines, Lookup, holders, lines_of
from prunebench.history.pruned import Pruned
from prunebench.history.text import mentions
from prunebench.scoring.answerers import Answerer
from prunebench.scoring.judges import Exam


@dataclass(eq=False)
class Posed:
    """What the cells share."""

    probe: Probe
    conversation: History
    answerer: Answerer | None = None
    actions: list[Any] = field(default_factory=list)  # the model's own on the full history, once it was asked

    @cached_property
    def history(self) -> History:
        return self.conversation.at(self.probe.position, self.probe.question)

    @cached_property
    def exam(self) -> Exam:
        whole = self.conversation
        lines = whole.memo("lines", lambda: [message.line for message in whole.messages])
        context = [*filter(None, [whole.envelope.system]), *lines[: self.probe.position]]
        return Exam(self.history.query, context, self.probe.references, self.probe.kind)

    @cached_property
    def holders(self) -> list[np.ndarray]:
        """For each value that the step needs, the earlier messages that hold it."""
        found = (
            sorted(i for value in values for i in holders(self.conversation, value)) for values in self.probe.state
        )
        return [(indices := np.array(each, dtype=np.int64))[indices < self.probe.position] for each in found]

    @cached_property
    def quoted(self) -> list[np.ndarray]:
        """For each line that the step quotes, the earlier messages that hold it."""
        found = (np.array(lines_of(self.conversation).holders(line), dtype=np.int64) for line in self.probe.quotes)
        return [indices[indices < self.probe.position] for indices in found]

    def release(self) -> None:
        """Let go of what grows with the history, once its cases are scored."""
        for name in ("history", "exam"):
            vars(self).pop(name, None)

    @cached_property
    def needed_messages(self) -> list[int]:
        """The evidence or, for a recorded step, the last message that holds each value it used."""
        return sorted(
            {*self.probe.evidence, *(int(indices[-1]) for indices in self.holders + self.quoted if len(indices))}
        )


@dataclass(eq=False)
class Trial:
    """A user's metric reads `full`, `pruned`, `question`, `answer` and `reference`."""

    posed: Posed
    result: Pruned
    tokens: int
    full_tokens: int
    faults: tuple[list[Fault], list[Fault]]  # the pruner's, and the input's
    answer: str | None = None
    cell: str = ""

    @cached_property
    def full(self) -> list[Any]:
        return copy.deepcopy([m.raw for m in self.result.history.messages if not m.second_of_pair])

    @cached_property
    def pruned(self) -> list[Any]:
        return copy.deepcopy([m.raw for m in self.result.messages if not m.second_of_pair])

    @property
    def question(self) -> str:
        return self.posed.history.query

    @property
    def reference(self) -> str | None:
        return next(iter(self.posed.probe.references), None)

    @cached_property
    def values_kept(self) -> list[bool]:
        kept = self.result.kept if self.posed.probe.state else np.zeros(0, dtype=bool)
        return [
            (len(indices) > 0 and kept[indices[-1]]) or kept[indices].any() or any(map(self._elsewhere, spellings))
            for indices, spellings in zip(self.posed.holders, self.posed.probe.state, strict=True)
        ]

    @cached_property
    def lines_kept(self) -> list[bool]:
        kept, result = self.result.kept, self.result
        added = self.posed.conversation.share("added lines", lambda: Lines(result.additions.messages))
        return [
            bool(kept[indices].any() or (result.added and self._sends_any(added.holders, line)))
            for indices, line in zip(self.posed.quoted, self.posed.probe.quotes, strict=True)
        ]

    @cached_property
    def lost(self) -> list[tuple[str, int]]:
        """Each value or quoted line that is gone, with the last message that held it."""
        probe, posed = self.posed.probe, self.posed
        texts = [*(spellings[0] for spellings in probe.state), *probe.quotes]
        needs = zip(texts, posed.holders + posed.quoted, self.values_kept + self.lines_kept, strict=True)
        return [(text, int(indices[-1])) for text, indices, kept in needs if not kept and len(indices)]

    @property
    def lost_messages(self) -> list[int]:
        return sorted({index for _, index in self.lost})

    @cached_property
    def _sent(self) -> np.ndarray:
        """A mask of the conversation's additions."""
        numbers = self.result.added_numbers
        present = np.zeros(len(self.result.additions.messages), dtype=bool)
        present[numbers] = True
        return present

    def _elsewhere(self, value: str) -> bool:
        """In the request's own system prompt, or in a message that the pruner added or rewrote."""
        whole, result = self.posed.conversation, self.result
        if mentions(whole.memo("system", whole.envelope.system.casefold), value):
            return True
        if not result.added:
            return False
        return self._sends_any(whole.share("added lookup", lambda: Lookup(result.additions.messages)).holders, value)

    def _sends_any(self, find: Callable[[str], list[int]], text: str) -> bool:
        sent = self._sent
        return any(number < len(sent) and sent[number] for number in reversed(find(text)))
