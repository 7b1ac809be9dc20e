"""Turn a log with no labels into probes: each recorded step asks whether what it used would still be there."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from prunebench.history import History
from prunebench.history.conversations import Probe
from prunebench.history.messages import Message
from prunebench.history.text import identifiers
from prunebench.scoring.metrics.retention import holders

LONGEST_VALUE = 80  # a longer argument is prose, and only the identifiers in it count


def recorded_steps(history: History) -> list[Probe]:
    probes = []
    for position, reply in history.steps():
        reference = "\n".join(message.content for message in reply if message.content)
        values = dict.fromkeys(_values(reply))
        state = tuple((value,) for value in values if min(holders(history, value), default=position) < position)
        kind = "tool_step" if any(message.calls for message in reply) else "reply_step"
        references = (reference,) if reference else ()
        probes.append(Probe(f"step{position}", position, references=references, kind=kind, state=state))
    return probes


def _values(reply: Sequence[Message]) -> Iterator[str]:
    for message in reply:
        yield from identifiers(message.text)
        for call in message.calls:
            try:
                yield from _leaves(json.loads(call.arguments))
            except (ValueError, RecursionError):
                yield from identifiers(call.arguments)


def _leaves(node: Any) -> Iterator[str]:
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _leaves(child)
    elif node is not None and not isinstance(node, bool):
        text = str(node).strip()
        # Values of one or two characters occur everywhere by chance.
        yield from identifiers(text) if len(text) > LONGEST_VALUE else [text] if len(text) > 2 else []
