"""Turn a log with no labels into probes: each recorded step asks whether what it used would still be there."""

from collections.abc import Iterator, Sequence

from prunebench.history import History
from prunebench.history.conversations import Conversation, Probe, Step
from prunebench.history.lookup import holders
from prunebench.history.messages import Message
from prunebench.scoring.values import identifiers

LONGEST_VALUE = 80  # a longer argument is prose, and only the identifiers in it count


def recorded_steps(conversation: Conversation) -> list[Probe]:
    """Each has every value that it repeats from its history. A data set's hash holds these, so they never change.

    `needs.as_needed` then leaves out those that it repeats by chance.
    """
    return [_probe(step, conversation.history) for step in conversation.steps if step.billed]


def _probe(step: Step, history: History) -> Probe:
    reply = history.messages[step.position : step.position + step.length]
    reference = "\n".join(message.content for message in reply if message.content)
    values = dict.fromkeys(_values(reply))
    return Probe(
        f"step{step.position}",
        step.position,
        references=(reference,) if reference else (),
        kind="tool_step" if any(message.calls for message in reply) else "reply_step",
        state=tuple((value,) for value in values if holders(history, value, before=step.position)),
    )


def _values(reply: Sequence[Message]) -> Iterator[str]:
    for message in reply:
        yield from identifiers(message.text)
        for call in message.calls:
            for text in (str(value).strip() for value in call.values):
                if len(text) > LONGEST_VALUE or text == call.arguments.strip():
                    yield from identifiers(text)
                elif len(text) > 2:  # shorter values occur everywhere by chance
                    yield text
