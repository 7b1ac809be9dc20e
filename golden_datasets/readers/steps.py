"""Turn a log with no labels into probes: each recorded step asks whether what it used would still be there."""

from collections.abc import Iterator, Sequence

from prunebench.history import History
from prunebench.history.conversations import Conversation, Probe
from prunebench.history.lookup import holders, lines_of
from prunebench.history.messages import Message
from prunebench.history.text import identifiers, plain_lines

LONGEST_VALUE = 80  # a longer argument is prose, and only the identifiers in it count
QUOTED_SHARE = 0.8  # of an argument's lines stand in the history, if it is a quote and not new text


def recorded_steps(conversation: Conversation) -> list[Probe]:
    probes, history = [], conversation.history
    for position, length, *_ in (step for step in conversation.steps if step.billed):
        reply = history.messages[position : position + length]
        reference = "\n".join(message.content for message in reply if message.content)
        values = dict.fromkeys(_values(reply))
        state = tuple((value,) for value in values if _is_earlier(holders(history, value), position))
        kind = "tool_step" if any(message.calls for message in reply) else "reply_step"
        quotes = tuple(dict.fromkeys(_quotes(reply, history, position)))
        references = (reference,) if reference else ()
        probes.append(Probe(f"step{position}", position, references=references, kind=kind, state=state, quotes=quotes))
    return probes


def _is_earlier(indices: list[int], position: int) -> bool:
    return bool(indices) and indices[0] < position


def _values(reply: Sequence[Message]) -> Iterator[str]:
    for message in reply:
        yield from identifiers(message.text)
        for call in message.calls:
            for text in (str(value).strip() for value in call.values):
                is_prose = len(text) > LONGEST_VALUE or text == call.arguments.strip()
                # Values of one or two characters occur everywhere by chance.
                yield from identifiers(text) if is_prose else [text] if len(text) > 2 else []


def _quotes(reply: Sequence[Message], history: History, position: int) -> Iterator[str]:
    for text in (value for message in reply for call in message.calls for value in call.values):
        if isinstance(text, str) and "\n" in text.strip() and (lines := plain_lines(text)):
            known = [line for line in lines if _is_earlier(lines_of(history).holders(line), position)]
            yield from known if len(known) >= QUOTED_SHARE * len(lines) else []
