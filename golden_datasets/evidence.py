"""Find the evidence of a question that has an expected answer and no marks.

Each item of the answer is a fact, and the messages with its words are the candidates. If there are several, the local
reader is asked the question about each. Those from which it gives that item state the fact.
"""

from dataclasses import replace
from typing import NamedTuple

from prunebench.history import History
from prunebench.history.conversations import Fact, Probe
from prunebench.history.text import passages
from prunebench.languages import speaks_english
from prunebench.models.span_reader import SpanReader
from prunebench.scoring.items import Item, items_of, key_words

HELD_SHARE = 0.75  # of an item's words make a candidate, if all its numbers are among them
CANDIDATES_READ = 40  # the latest
PASSAGE_CHARACTERS, LEAD_CHARACTERS = 600, 200
STATES_IT = -2  # log-odds; an assistant's "your sister is in Oslo" is a little under 0 for a question about "my sister"
SHORT_REPLY = 8  # words
_SAY_NOTHING_ALONE = frozenset({"yes", "no", "true", "fals"})  # as stems


class _Found(NamedTuple):
    fact: Fact
    is_confirmed: bool


def lacks_evidence(probe: Probe) -> bool:
    return bool(probe.question and probe.references and not probe.facts)


def with_evidence(probe: Probe, conversation: History, reader: SpanReader) -> Probe:
    """By the first reference of which every item is found."""
    if not lacks_evidence(probe):
        return probe
    search = _Search(probe, conversation, reader)
    for reference in probe.references:
        items = [item - _SAY_NOTHING_ALONE for item in items_of(reference, probe.question or "")]
        found = [search.find(item) for item in items if item]
        if found and all(each.fact for each in found):
            facts = tuple(dict.fromkeys(each.fact for each in found))
            return replace(probe, facts=facts, facts_are_certain=all(each.is_confirmed for each in found))
    return probe


def _key_words_of_each(conversation: History) -> list[frozenset[str]]:
    return [key_words(message.gist) for message in conversation.messages]


class _Search:
    def __init__(self, probe: Probe, conversation: History, reader: SpanReader) -> None:
        self._question, self._conversation, self._reader = probe.question or "", conversation, reader
        self._said = conversation.derived(_key_words_of_each)[: probe.position]

    def find(self, item: Item) -> _Found:
        candidates = [index for index, said in enumerate(self._said) if _has_most_of(item, said)]
        holders = tuple(index for index in candidates if item <= self._said[index])
        if len(holders) == len(candidates) == 1:  # the answer can come from nowhere else
            return _Found(holders, True)
        if stating := self._stating(item, candidates[-CANDIDATES_READ:]):
            return _Found(stating, True)
        return _Found(holders, len(holders) == 1)

    def _stating(self, item: Item, candidates: list[int]) -> Fact:
        if not candidates or not self._conversation.derived(speaks_english):
            return ()
        readings = [(index, self._lead(index), self._passage(index, item)) for index in candidates]
        spans = self._reader.read([(self._question, lead + passage) for _, lead, passage in readings])
        stating = []
        for (index, lead, passage), span in zip(readings, spans, strict=True):
            answer = (lead + passage)[max(span.start, len(lead)) : span.end]
            if span.confidence > STATES_IT and not item.isdisjoint(key_words(answer)):
                stating.append(index)
        return tuple(stating)

    def _lead(self, index: int) -> str:
        """Who speaks, and what a short reply or a tool's result answers."""
        message = self._conversation.messages[index]
        speaker = f"{message.name}: " if message.name and message.role != "tool" else ""
        is_a_reply = index > 0 and (message.results or len(message.content.split()) <= SHORT_REPLY)
        before = self._conversation.messages[index - 1]
        if is_a_reply and (before.calls or before.content.rstrip().endswith("?")):
            return f"{before.content[-LEAD_CHARACTERS:]}\n{speaker}"
        return speaker

    def _passage(self, index: int, item: Item) -> str:
        def closeness(passage: str) -> tuple[int, int]:
            return len(item & key_words(passage)), len(key_words(self._question) & key_words(passage))

        return max(passages(self._conversation.messages[index].gist, PASSAGE_CHARACTERS), key=closeness)


def _has_most_of(item: Item, said: frozenset[str]) -> bool:
    missing = item - said
    lacks_a_number = any(character.isdigit() for word in missing for character in word)
    return len(missing) <= (1 - HELD_SHARE) * len(item) and not lacks_a_number
