"""What the local reader reads of a pruned history."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from prunebench.history import History
from prunebench.history.conversations import Fact
from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned
from prunebench.history.text import passages, term_set
from prunebench.scoring.rewrites import still_said

PASSAGE_CHARACTERS = 600
OTHERS_READ = 2
CALL_CHARACTERS = 200


class Passage(NamedTuple):
    text: str  # with its speaker
    date: str | None = None  # on which it was said, where the model is shown that


@dataclass(frozen=True)
class Sources:
    evidence: list[Passage]  # in the form and the order in which it is sent
    is_whole: bool  # all of the evidence survived
    others: list[Passage]  # where evidence is gone, the best of what is left


class RareWords:
    """Ranks passages by the question's words that they hold, each weighed by how few messages have it."""

    def __init__(self, history: History) -> None:
        asked = term_set(history.query)
        holding = Counter(term for message in history.messages for term in asked & term_set(message.gist))
        self._weights = {term: math.log(1 + len(history) / max(1, holding[term])) for term in asked}
        self._asked = asked

    def best(self, found: Iterable[Passage], count: int) -> list[Passage]:
        """Of two that score alike, the later wins. One that shares no word is left out."""
        sharing = [passage for passage in found if not self._asked.isdisjoint(term_set(passage.text))]
        return sorted(sharing, key=self._score)[-count:]

    def _score(self, passage: Passage) -> float:
        return math.fsum(self._weights[term] for term in self._asked & term_set(passage.text))


def sources(pruned: Pruned, facts: Sequence[Fact], rare_words: RareWords) -> Sources:
    history, evidence = pruned.history, {index for fact in facts for index in fact}
    units = set(history.unit_of[list(evidence)].tolist())
    survivors: list[Passage] = []
    rest = [Passage(text) for text in passages(history.envelope.system, PASSAGE_CHARACTERS)]
    is_whole = bool(facts) and all(any(still_said(pruned, index) == 1 for index in fact) for fact in facts)
    for message, source in zip(pruned.messages, pruned.sources.tolist(), strict=True):
        if source in evidence:
            survivors += _passages(message)
        elif source < 0 or source == history.query_index:
            continue
        elif message.calls and history.unit_of[source] in units:  # it says what the result is about
            survivors.append(Passage(message.content[-CALL_CHARACTERS:]))
        elif not is_whole:
            rest += _passages(message)
    return Sources(survivors, is_whole, [] if is_whole else rare_words.best(rest, OTHERS_READ))


@lru_cache(maxsize=20_000)
def _passages(message: Message) -> tuple[Passage, ...]:
    speaker = f"{message.name}: " if message.name and message.role != "tool" else ""
    return tuple(Passage(speaker + text, message.date) for text in passages(message.gist, PASSAGE_CHARACTERS))
