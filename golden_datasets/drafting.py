"""Draft probes from a log. A draft stays only if its evidence answers it and nothing short of the history does."""

import json
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from typing import Any

from prunebench.errors import SpendCapReached, Unscored
from prunebench.history import History
from prunebench.history.conversations import Conversation, Probe
from prunebench.history.lookup import holders
from prunebench.history.messages import Message
from prunebench.history.text import mentions, passages, sentences, terms
from prunebench.models.toolkit import LanguageModel
from prunebench.scoring.trial import ProbeContext
from prunebench.scoring.values import identifiers

BY_RULE = "model-labelled: drafted by rule"
NEEDS_NO_HISTORY, NOT_IN_EVIDENCE = "can be answered with no history", "cannot be answered from the evidence"
CHANGED_LATER = "has another answer later in the history"
TRIES_A_PROBE = 3
PIECE_CHARACTERS = {"local": 1500, "endpoint": 100_000}  # of history that one check reads
ASK = "{text}\n\nWrite one question that the text above answers with a short fact. Reply with the question alone."
READ = (
    "{text}\n\nAnswer the question with a few words copied from the text above. If the text does not say, answer "
    '"unanswerable".\nQuestion: {question}'
)
STILL_HOLDS = (
    '{text}\n\nEarlier in this conversation, the answer to the question below was "{answer}". If the messages '
    "above change or withdraw that, give the new answer in a few words. If they do not, repeat the earlier answer."
    "\nQuestion: {question}"
)
GUESS = "Answer in a few words, with your best guess.\nQuestion: {question}"


class Drafter:
    def __init__(self, count: int, seed: int, writer: LanguageModel | None) -> None:
        self._count, self._seed, self._writer = count, seed, writer
        self.dropped = Counter[str]()

    def draft(self, conversation: Conversation) -> list[Probe]:
        """Questions and recorded steps by turns. Questions that the log already had all stay."""
        given = [probe for probe in conversation.probes if probe.question]
        taken = {probe.id for probe in given}
        drafts = islice(self._drafts(conversation), self._count)
        return given + [probe for probe in drafts if probe.id not in taken]

    def _drafts(self, conversation: Conversation) -> Iterator[Probe]:
        history = conversation.history
        draw = random.Random(f"{self._seed} {conversation.id}")
        end = _after_the_last_reply(history)
        order = [index for index in draw.sample(range(end), end) if not history.has("protected")[index]]
        write_questions = self._by_model if self._writer else self._by_rule
        steps = [probe for probe in conversation.probes if not probe.question]
        shuffled_steps = draw.sample(steps, len(steps))
        for pair in zip_longest(write_questions(history, order, end), self._steps(history, shuffled_steps)):
            yield from filter(None, pair)

    def _steps(self, history: History, steps: list[Probe]) -> Iterator[Probe]:
        for step in steps:
            if step.state:
                yield replace(step, evidence=tuple(ProbeContext(step, history).needed_messages), labelled_by=BY_RULE)
            else:
                self.dropped[NEEDS_NO_HISTORY] += 1

    def _by_rule(self, history: History, order: list[int], end: int) -> Iterator[Probe]:
        for index in order:
            message = history.messages[index]
            for question, value in islice(_questions_about(message), 200):
                if mentions(question.casefold(), value):
                    self.dropped[NEEDS_NO_HISTORY] += 1
                    continue
                # A value that stands in one message alone has exact evidence, and was not changed later.
                stands_alone = holders(history, value, len(history)) == [index]
                is_current = stands_alone and not _looked_up_again(history, question, index)
                if is_current and not _restated(history, question, index, end):
                    kind = "tool_value" if message.results else "stated_value"
                    yield Probe(f"q{index + 1}", end, question, (value,), (index,), kind=kind, labelled_by=BY_RULE)
                    break

    def _by_model(self, history: History, order: list[int], end: int) -> Iterator[Probe]:
        assert self._writer
        labelled_by = f"model-labelled: {self._writer.name}"
        telling = [index for index in order if _may_tell_a_fact(history.messages[index])]
        for index in telling[: TRIES_A_PROBE * self._count]:
            try:
                question, answer = self._question_and_answer(passages(history.messages[index].attributed, 1000)[0])
                self._require_current(question, answer, history.messages[index + 1 : end])
            except SpendCapReached:
                raise
            except Unscored as reason:
                self.dropped[str(reason)] += 1
            else:
                evidence = tuple(sorted({index, *holders(history, answer, end)}))
                yield Probe(f"q{index + 1}", end, question, (answer,), evidence, labelled_by=labelled_by)

    def _require_current(self, question: str, answer: str, later: Sequence[Message]) -> None:
        """The writer reads all that was said after the evidence, in pieces that it can take."""
        assert self._writer
        size = PIECE_CHARACTERS["endpoint" if self._writer.remote else "local"]
        for piece in passages("\n".join(message.line for message in later), size):
            if not mentions(
                self._ask(STILL_HOLDS.format(text=piece, answer=answer, question=question)).casefold(), answer
            ):
                raise Unscored(CHANGED_LATER)

    def _question_and_answer(self, text: str) -> tuple[str, str]:
        question = self._ask(ASK.format(text=text))
        answer = self._ask(READ.format(text=text, question=question)).strip('."')
        is_answered = terms(answer) and mentions(text.casefold(), answer)
        if not question.endswith("?") or not is_answered:
            raise Unscored(NOT_IN_EVIDENCE)
        guess = self._ask(GUESS.format(question=question))
        if set(terms(answer)) <= set(terms(f"{question} {guess}")):
            raise Unscored(NEEDS_NO_HISTORY)
        return question, answer

    def _ask(self, prompt: str) -> str:
        assert self._writer
        return self._writer.complete([prompt], 48)[0].strip()


def _after_the_last_reply(history: History) -> int:
    """Where questions are asked, since one cannot follow an unanswered call."""
    for index, message in reversed(list(enumerate(history.messages))):
        if message.role == "assistant" and not message.calls:
            return index + 1
    return 0


def _may_tell_a_fact(message: Message) -> bool:
    return message.role != "assistant" and len(message.content) > 40


def _questions_about(message: Message) -> Iterator[tuple[str, str]]:
    """Each with its answer."""
    for result in message.results:
        yield from _lookups(_parsed(result.text))
    if message.role == "user" and not message.results:
        yield from _blanks(message.text)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _lookups(node: Any) -> Iterator[tuple[str, str]]:
    """The questions about every record in a JSON value."""
    if isinstance(node, dict):
        yield from _questions_about_a_record(node)
        yield from _lookups(list(node.values()))
    elif isinstance(node, list):
        for child in node:
            yield from _lookups(child)


def _questions_about_a_record(record: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """If it has an id, a question about each of its other fields."""
    fields = {key.replace("_", " "): str(value) for key, value in record.items() if type(value) in (str, int, float)}
    ids = [key for key in fields if key.split()[-1:] in (["id"], ["number"])]
    if not ids:
        return
    for key, value in fields.items():
        if key != ids[0] and 3 <= len(value) <= 60:
            yield f"What is the {key} for {ids[0]} {fields[ids[0]]}?", value


def _looked_up_again(history: History, question: str, index: int) -> bool:
    results = (result for i, message in enumerate(history.messages) if i != index for result in message.results)
    subject = question.rpartition(" ")[2].rstrip("?")
    return any(question == other for r in results if subject in r.text for other, _ in _lookups(_parsed(r.text)))


def _restated(history: History, question: str, index: int, end: int) -> bool:
    """Whether the user later gives another value on the subject of a sentence with a blank."""
    sentence = question.partition('"')[2].rpartition('"')[0]
    subject = set(terms(sentence))
    later = (message.text for message in history.messages[index + 1 : end] if message.role == "user")
    with_a_value = (other for text in later for other in sentences(text) if identifiers(other))
    return bool(subject) and any(2 * len(subject.intersection(terms(other))) >= len(subject) for other in with_a_value)


def _blanks(text: str) -> Iterator[tuple[str, str]]:
    for sentence in (s for s in sentences(text) if 25 <= len(s) <= 200):
        for value in identifiers(sentence):
            yield f'Earlier I said: "{sentence.replace(value, "___")}" What goes in the blank?', value
