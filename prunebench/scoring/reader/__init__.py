"""The answerer that needs no key. It stands in for a capable model, which overlooks nothing that it is sent.

A small model cannot read a long history, so it is told where the evidence stood, and reads what the pruner left of
that. It never sees the reference.
"""

import re
from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from prunebench.history import History
from prunebench.history.conversations import Probe
from prunebench.languages import speaks_english
from prunebench.models.span_reader import Span, SpanReader
from prunebench.scoring.answerers import Answerer, Asked
from prunebench.scoring.reader.dates import dated
from prunebench.scoring.reader.sources import Passage, RareWords, Sources, sources

NO_ANSWER = "I don't know."
WINDOW_CHARACTERS = 1200
# What is left of the evidence is known to be about the question, so the reader takes a weaker answer from it.
CONFIDENCE_IN_EVIDENCE = -6.0
CONFIDENCE_ELSEWHERE = 4.6  # log-odds of 99 to 1
Window = tuple[Passage, ...]  # passages that are read together


class _Found(NamedTuple):
    text: str
    confidence: float
    passage: Passage


class LocalReader(Answerer):
    stands_in = True

    def __init__(self, model: SpanReader) -> None:
        self._model = model
        self.identity = f"local reader: {model.identity}"

    def handles(self, probe: Probe, conversation: History) -> bool:
        """A question in an English chat, with evidence to read or known to have no answer."""
        is_guided = bool(probe.facts and probe.references) or not probe.answerable
        return probe.is_a_question and is_guided and conversation.derived(speaks_english)

    def answer(self, requests: Sequence[Asked]) -> list[str]:
        rare_words = cache(RareWords)  # the cells of one probe share its history
        offered = [sources(each.pruned, each.facts, rare_words(each.pruned.history)) for each in requests]
        questions = [request.pruned.history.query for request in requests]
        windows = [_windows(each) for each in offered]
        pairs = [(question, _text(window)) for question, own in zip(questions, windows, strict=True) for window in own]
        spans = iter(self._model.read(pairs))
        return [
            _answer(question, read, dict(zip(own, map(_found, own, islice(spans, len(own))), strict=True)))
            for question, read, own in zip(questions, offered, windows, strict=True)
        ]


def _windows(read: Sources) -> list[Window]:
    """The evidence together, since two facts may answer only jointly. Then its last passage and the others alone."""
    alone = [(passage,) for passage in (*read.evidence[-1:], *read.others)]
    return list(dict.fromkeys([*_together(read.evidence), *alone]))


def _together(found: list[Passage]) -> list[Window]:
    windows: list[Window] = []
    for passage in found:
        if windows and len(_text(windows[-1])) + len(passage.text) < WINDOW_CHARACTERS:
            windows[-1] += (passage,)
        else:
            windows.append((passage,))
    return windows


def _text(window: Window) -> str:
    return "\n".join(passage.text for passage in window)


def _found(window: Window, span: Span) -> _Found:
    """A span that runs on into the next passage ends with its own."""
    start, end = span.start, span.end
    for passage in window:
        if start <= len(passage.text):
            break
        start, end = start - len(passage.text) - 1, end - len(passage.text) - 1
    return _Found(_whole_words(passage.text, start, end), span.confidence, passage)


def _whole_words(text: str, start: int, end: int) -> str:
    """The model marks pieces of words, and half an id is no answer."""
    words = [word for word in re.finditer(r"\w+(?:[-./:@]\w+)*", text) if word.end() > start and word.start() < end]
    if not words:
        return ""
    return text[min(start, words[0].start()) : max(end, words[-1].end())].strip(" \"'")


def _answer(question: str, read: Sources, found: dict[Window, _Found]) -> str:
    candidates = [found[passage,] for passage in read.others if found[passage,].confidence > CONFIDENCE_ELSEWHERE]
    if read.evidence:
        best = _from_the_evidence(read.evidence, found)
        if read.is_whole or best.confidence > CONFIDENCE_IN_EVIDENCE:
            candidates.append(best)
    chosen = max(candidates, key=lambda each: each.confidence, default=None)
    return dated(chosen.text, question, chosen.passage.date) if chosen and chosen.text else NO_ANSWER


def _from_the_evidence(evidence: list[Passage], found: dict[Window, _Found]) -> _Found:
    best = max((found[window] for window in _together(evidence)), key=lambda each: each.confidence)
    latest = found[evidence[-1],]
    is_new = not any(latest.text in passage.text for passage in evidence[:-1])
    corrects = is_new and latest.confidence > CONFIDENCE_IN_EVIDENCE and kind_of(latest.text) == kind_of(best.text)
    return latest._replace(confidence=best.confidence) if corrects and best.passage != latest.passage else best


def kind_of(value: str) -> str:
    if any(map(str.isdigit, value)):
        return "number"
    return "name" if value[:1].isupper() else "words"
