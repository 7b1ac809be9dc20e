"""A conversation's messages and probes, as a run folder holds them."""

from prunebench.history import History
from prunebench.scoring.trial import ProbeContext
from prunebench.store import StoredMessage, StoredProbe
from prunebench.store.records import with_keys


def messages_of(history: History) -> list[StoredMessage]:
    return [StoredMessage(m.role, m.name, m.content + " [image]" * len(m.images)) for m in history.messages]


def probes_of(contexts: list[ProbeContext], system: str, messages: list[StoredMessage]) -> list[StoredProbe]:
    return with_keys([*map(_probe_of, contexts)], system, messages)


def _probe_of(context: ProbeContext) -> StoredProbe:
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
