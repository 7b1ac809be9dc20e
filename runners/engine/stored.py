"""A conversation's messages and probes, as a run folder holds them."""

from prunebench.history import History
from prunebench.scoring.trial import ProbeContext
from prunebench.store import StoredMessage, StoredProbe


def messages_of(history: History) -> list[StoredMessage]:
    return [StoredMessage(m.role, m.name, m.content + " [image]" * len(m.images)) for m in history.messages]


def probe_of(context: ProbeContext) -> StoredProbe:
    probe = context.probe
    return StoredProbe(
        id=probe.id,
        kind=probe.kind,
        position=probe.position,
        question=probe.question,
        references=list(probe.references),
        evidence=context.needed_messages,
        state=[spellings[0] for spellings in probe.state],
    )
