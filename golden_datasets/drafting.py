"""Draft probes from a log. A draft stays only if its evidence answers it and nothing short of the history does."""

import json
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, zip_longest
from typing import Any

from prunebench.errors import SpendCapReached, Unscored
from prunebench.history import History
from prunebench.history.conversations import Conversation, Probe
from prunebench.history.lookup import holders
from prunebench.history.text import identifiers, mentions, passages, sentences, terms
from prunebench.models.toolkit import LanguageModel
from prunebench.scoring.abstention import abstains
from prunebench.scoring.trial import ProbeContext

BY_RULE = "model-labelled: drafted by rule"
NEEDS_NO_HISTORY, NOT_IN_EVIDENCE = "can be answered with no history", "cannot be answered from the evidence"
TRIES_A_PROBE = 3
ASK = "{text}\n\nWrite one question that the text above answers with a short fact. Reply with the question alone."
READ = (
    "{text}\n\nAnswer the question with a few words copied from the text above. If the text does not say, answer "
    '"unanswerable".\nQuestion: {question}'
)
GUESS = "Answer in a few words, with your best guess.\nQuestion: {question}"


class Drafter:
    def __init__(self, count: int, seed: int, writer: LanguageModel | None) -> None:
        self._count, self._seed, self._writer = count, seed, writer
        self.dropped = Counter[str]()

    def draft(self, conversation: Conversation) -> list[Probe]:
        """Questions and recorded steps by turns. Questions that the log already had all stay."""
        history, draw = conversation.history, random.Random(f"{self._seed} {conversation.id}")
        given = [probe for probe in conversation.probes if probe.question]
        steps = [probe for probe in conversation.probes if not probe.question and probe.state]
        # A question cannot follow an unanswered call, so it is asked after the last reply.
        end = max((i + 1 for i, m in enumerate(history.messages) if m.role == "assistant" and not m.calls), default=0)
        order = [i for i in draw.sample(range(end), end) if not history.has("protected")[i]]
        questions = self._by_model(history, order, end) if self._writer else self._by_rule(history, order, end)
        drafts = zip_longest(questions, self._steps(history, draw.sample(steps, len(steps))))
        chosen = islice((probe for pair in drafts for probe in pair if probe), self._count)
        taken = {probe.id for probe in given}
        return [*given, *(probe for probe in chosen if probe.id not in taken)]

    def _steps(self, history: History, steps: list[Probe]) -> Iterator[Probe]:
        for step in steps:
            asked = history.at(step.position)
            at_hand = asked.current | asked.has("protected")
            state = tuple(
                spellings
                for spellings in step.state
                if not any(at_hand[holders(history, value, step.position)].any() for value in spellings)
            )
            if state:
                step = replace(step, state=state, labelled_by=BY_RULE)
                yield replace(step, evidence=tuple(ProbeContext(step, history).needed_messages))
            else:
                self.dropped[NEEDS_NO_HISTORY] += 1

    def _by_rule(self, history: History, order: list[int], end: int) -> Iterator[Probe]:
        for index in order:
            message = history.messages[index]
            looked_up = (found for result in message.results for found in _lookups(_parsed(result.text)))
            drafts = looked_up if message.results else _blanks(message.text) if message.role == "user" else ()
            # A value that stands in one message alone has exact evidence, and was not changed later.
            for question, value in islice(drafts, 200):
                if mentions(question.casefold(), value):
                    self.dropped[NEEDS_NO_HISTORY] += 1
                elif holders(history, value, len(history)) == [index] and not _looked_up_again(
                    history, question, index
                ):
                    kind = "tool_value" if message.results else "stated_value"
                    yield Probe(f"q{index + 1}", end, question, (value,), (index,), kind=kind, labelled_by=BY_RULE)
                    break

    def _by_model(self, history: History, order: list[int], end: int) -> Iterator[Probe]:
        assert self._writer
        telling = [
            i for i in order if history.messages[i].role != "assistant" and len(history.messages[i].content) > 40
        ]
        for index in telling[: TRIES_A_PROBE * self._count]:
            text = passages(history.messages[index].attributed, 1000)[0]
            try:
                question = self._ask(ASK.format(text=text))
                answer = self._ask(READ.format(text=text, question=question)).strip('."')
                if (
                    not question.endswith("?")
                    or not terms(answer)
                    or abstains(answer)
                    or not mentions(text.casefold(), answer)
                ):
                    raise Unscored(NOT_IN_EVIDENCE)
                if set(terms(answer)) <= set(terms(f"{question} {self._ask(GUESS.format(question=question))}")):
                    raise Unscored(NEEDS_NO_HISTORY)
            except SpendCapReached:
                raise
            except Unscored as reason:
                self.dropped[str(reason)] += 1
            else:
                yield Probe(
                    f"q{index + 1}",
                    end,
                    question,
                    (answer,),
                    (index,),
                    labelled_by=f"model-labelled: {self._writer.name}",
                )

    def _ask(self, prompt: str) -> str:
        assert self._writer
        return self._writer.complete([prompt], 48)[0].strip()


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _lookups(node: Any) -> Iterator[tuple[str, str]]:
    """For each record with an id, a question about each of its other fields."""
    if isinstance(node, dict):
        fields = {
            key.replace("_", " "): str(v)
            for key, v in node.items()
            if isinstance(v, str | int | float) and not isinstance(v, bool)
        }
        if name := next((key for key in fields if key.split()[-1:] in (["id"], ["number"])), None):
            others = ((key, value) for key, value in fields.items() if key != name and 3 <= len(value) <= 60)
            yield from ((f"What is the {key} for {name} {fields[name]}?", value) for key, value in others)
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _lookups(child)


def _looked_up_again(history: History, question: str, index: int) -> bool:
    results = (result for i, message in enumerate(history.messages) if i != index for result in message.results)
    subject = question.rpartition(" ")[2].rstrip("?")
    return any(question == other for r in results if subject in r.text for other, _ in _lookups(_parsed(r.text)))


def _blanks(text: str) -> Iterator[tuple[str, str]]:
    for sentence in (s for s in sentences(text) if 25 <= len(s) <= 200):
        for value in identifiers(sentence):
            yield f'Earlier I said: "{sentence.replace(value, "___")}" What goes in the blank?', value
