"""Probes that need no model to write: a log's recorded steps, and lookups in its tool results."""

import json
import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, zip_longest
from typing import Any

from golden_datasets.drafting import end_of
from prunebench.history import History
from prunebench.history.conversations import Conversation, Probe, each_needed
from prunebench.history.lookup import holders
from prunebench.history.text import mentions
from prunebench.scoring.trial import ProbeContext

BY_RULE = "model-labelled: drafted by rule"
LOOKUPS_TRIED = 200  # in one message


def by_rule(conversation: Conversation, count: int, seed: int, with_lookups: bool) -> list[Probe]:
    """Lookups and recorded steps by turns."""
    history, draw = conversation.history, random.Random(f"{seed} {conversation.id}")
    steps = [probe for probe in conversation.probes if not probe.question and probe.state]
    labelled = (_labelled(step, history) for step in draw.sample(steps, len(steps)))
    lookups = _questions(history, draw) if with_lookups else ()
    return list(islice(filter(None, chain.from_iterable(zip_longest(lookups, labelled))), count))


def _labelled(step: Probe, history: History) -> Probe:
    return replace(step, facts=each_needed(ProbeContext(step, history).needed_messages), labelled_by=BY_RULE)


def _questions(history: History, draw: random.Random) -> Iterator[Probe]:
    end = end_of(history)
    for index in draw.sample(range(end), end):
        found = (each for result in history.messages[index].results for each in _lookups(_parsed(result.text)))
        for question, value in islice(found, LOOKUPS_TRIED):
            # A value that stands in one message alone has exact evidence, and was not changed later.
            stands_alone = holders(history, value, len(history)) == [index] and not mentions(question.casefold(), value)
            if stands_alone and not _looked_up_again(history, question, index):
                yield Probe(
                    f"q{index + 1}", end, question, (value,), ((index,),), kind="tool_value", labelled_by=BY_RULE
                )
                break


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
