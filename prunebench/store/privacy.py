"""A stored result with its text left out, or with the keys in it masked."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from prunebench.keys import MASK, keys_in
from prunebench.store.records import Account, Case, Result, StoredMessage, StoredProbe

Edit = Callable[[str], str]


def without_quotes(reason: str) -> str:
    """What follows a colon may quote the conversation."""
    return reason.partition(": ")[0]


def shareable(result: Result, include_text: bool) -> Result:
    return with_keys_masked(result) if include_text else without_text(result)


def without_text(result: Result) -> Result:
    bare = _edited(result, text=lambda _: "", reason=without_quotes)
    for case in bare.cases:
        case.answer, case.reasons, case.added = None, {}, []
    return replace(bare, audits=[])


def with_keys_masked(result: Result) -> Result:
    """A key is found where its name or its shape gives it away, and is then masked wherever it stands."""
    keys = sorted({key for text in set(_texts(result)) for key in keys_in(text)}, key=len, reverse=True)
    if not keys:
        return result
    # An error or an excerpt may have cut a key short, so its start is enough.
    pattern = re.compile("|".join(rf"{re.escape(key)}|{re.escape(key[:16])}[\w+/=-]*" for key in keys))

    def masked(text: str) -> str:
        return pattern.sub(MASK, text)

    return _edited(result, text=masked, reason=masked)


def _texts(result: Result) -> Iterator[str]:
    yield result.stretch.system
    for message in result.stretch.messages:
        yield message.text
    for probe in result.stretch.probes:
        yield probe.question or ""
        yield from probe.references
    for case in result.cases:
        yield case.answer or ""


def _edited_probe(old: StoredProbe, text: Edit) -> StoredProbe:
    question = None if old.question is None else text(old.question)
    lists = {name: [*filter(None, map(text, getattr(old, name)))] for name in ("references", "state")}
    return old.model_copy(update={"question": question, **lists})


def _edited_account(old: Account, reason: Edit) -> Account:
    return old.model_copy(update={"errors": [*map(reason, old.errors)]})


def _edited_case(old: Case, text: Edit, reason: Edit) -> Case:
    return replace(
        old,
        unscored={metric: reason(why) for metric, why in old.unscored.items()},
        error=old.error and reason(old.error),
        fallback=old.fallback and reason(old.fallback),
        answer=old.answer and text(old.answer),
        reasons={metric: text(why) for metric, why in old.reasons.items()},
        added=[*map(text, old.added)],
        losses=[loss._replace(words=text(loss.words)) for loss in old.losses],
    )


def _edited(result: Result, text: Edit, reason: Edit) -> Result:
    """`text` edits what the conversation says, and `reason` what we say about it."""
    stretch = result.stretch
    update = {
        "system": text(stretch.system),
        "messages": [StoredMessage(role, name and text(name), text(said)) for role, name, said in stretch.messages],
        "probes": [_edited_probe(old, text) for old in stretch.probes],
        "replay": {label: _edited_account(old, reason) for label, old in stretch.replay.items()},
    }
    return Result(
        stretch.model_copy(update=update), [_edited_case(old, text, reason) for old in result.cases], result.audits
    )
