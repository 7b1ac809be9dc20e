"""Read someone else's output as decisions: which entries came through, which were rewritten, and which are new."""

import json
from collections import defaultdict
from functools import lru_cache
from typing import Any

import numpy as np

from prunebench.errors import InputError
from prunebench.formats import read_entries
from prunebench.history import History
from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned, Reason
from prunebench.history.text import words

REWRITE_SHARE = 0.6  # of a rewritten message's words are its original's; a summary draws on many


def match_output(history: History, output: list[Any], hints: list[int | None]) -> Pruned:
    """`hints` holds the entry that each is known to have come from."""
    bounds = [*np.flatnonzero(~history.has("second_of_pair")).tolist(), len(history)]
    originals = [history.messages[index].raw for index in bounds[:-1]]
    same = [None if h is None or originals[h] != e else h for e, h in zip(output, hints, strict=True)]
    if None in same:
        _match_copies(originals, output, same)
    reasons = np.zeros(len(history), dtype=np.uint8)
    order, added, origins = list[int](), list[Message](), list[Any]()
    for entry in same:
        if entry is not None:
            reasons[bounds[entry] : bounds[entry + 1]] = Reason.CHOSEN
    following = len(history)
    for position, entry in reversed(list(enumerate(same))):
        if entry is not None:
            order += reversed(range(bounds[entry], bounds[entry + 1]))
            following = bounds[entry]
            continue
        hint = hints[position]
        for offset, message in reversed(list(enumerate(_read(history, output[position], position)))):
            known = None if hint is None else min(bounds[hint] + offset, bounds[hint + 1] - 1)
            origin = _original(history, message, reasons, following) if known is None else known
            if origin >= 0:
                reasons[origin], following = reasons[origin] or Reason.EDITED, origin
            order.append(len(history) + len(added))
            added.append(message)
            origins.append(origin)
    turned = np.array(order[::-1], dtype=np.int64)
    turned[turned >= len(history)] = len(history) + np.arange(len(added))
    return Pruned(history, turned, reasons, added=added[::-1], origins=np.array(origins[::-1], dtype=np.int64))


def _read(history: History, entry: Any, position: int) -> list[Message]:
    """A pruner makes the same edit on request after request, and it is read once."""
    known = history.share("edits", dict[int, list[Message]])
    if (key := hash(_fingerprint(entry))) not in known:
        known[key] = read_entries([entry], history.format, position)
    return known[key]


def _original(history: History, message: Message, reasons: np.ndarray, before: int) -> int:
    """The nearest earlier message that is unaccounted for and that this one could be a rewrite of, or -1."""
    ids, said = _ids(message), _words(message)
    for index in range(before - 1, -1, -1):
        other = history.messages[index]
        alike = not reasons[index] and other.role == message.role and _ids(other) == ids
        if alike and (ids or len(said & _words(other)) >= REWRITE_SHARE * len(said)):
            return index
    return -1


def _ids(message: Message) -> list[str]:
    return [call.id for call in message.calls] + [result.id for result in message.results]


def _words(message: Message) -> frozenset[str]:
    return _word_set(message.text[:20_000])


@lru_cache(maxsize=4096)
def _word_set(text: str) -> frozenset[str]:
    return frozenset(words(text))


def _fingerprint(entry: Any) -> str:
    try:
        return json.dumps(entry, sort_keys=True, default=repr)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"a message is not JSON ({error})") from None


def _match_copies(originals: list[Any], output: list[Any], sources: list[int | None]) -> None:
    """Of equal entries, the latest one that keeps the order is taken."""
    unused, taken = defaultdict(list), set(sources)
    for index, entry in enumerate(originals):
        if index not in taken:
            unused[_fingerprint(entry)].append(index)
    following = len(originals)
    for position in reversed(range(len(output))):
        if sources[position] is None and (equal := unused[_fingerprint(output[position])]):
            match = next((index for index in reversed(equal) if index < following), equal[-1])
            equal.remove(match)
            sources[position] = match
        if (source := sources[position]) is not None:
            following = source
