"""Copies, snapshots and forks of one conversation are one conversation, and a request that they share is billed once.

Separate conversations may open alike too, with a greeting or a few worked examples, so a shared start is not enough.
"""

from dataclasses import dataclass, replace
from itertools import takewhile
from typing import NamedTuple

from prunebench.history.conversations import Conversation

TELLING_CHARACTERS = 120  # less than this may be said word for word by chance
FORK_STEPS, FORK_SHARE = 5, 0.75  # what a fork that does not say so shares with its origin


class _Prefix(NamedTuple):
    """A conversation up to the end of one reply."""

    key: int
    characters: int  # but for the system prompt's


@dataclass(slots=True)
class _Origin:
    """The first stretch that held a prefix."""

    id: str  # as the log gives it
    conversation: str
    forked: bool
    end: int | None  # the key of its last prefix, until another stretch goes on from there


class Copies:
    def __init__(self) -> None:
        self._origins: dict[int, _Origin] = {}
        self._merged: dict[str, str] = {}

    def merge(self, stretch: Conversation, given_id: str) -> Conversation | None:
        """The stretch as a part of the conversation that it repeats, or None if it adds nothing to that."""
        prefixes = _prefixes(stretch)
        shared = self._join_its_origin(stretch, given_id, prefixes)
        if stretch.unit in self._merged:
            stretch = replace(stretch, part_of=self._merged[stretch.unit])
        own = _Origin(given_id, stretch.unit, stretch.forked, prefixes[-1].key if prefixes else None)
        for prefix in prefixes:
            self._origins.setdefault(prefix.key, own)
        if not shared or stretch.names_requests or not stretch.kind:  # a set's own probes are all asked
            return stretch
        return _billed_from(stretch, shared)

    def _join_its_origin(self, stretch: Conversation, given_id: str, prefixes: list[_Prefix]) -> int:
        """Returns how many of its prefixes repeat an earlier stretch."""
        known = list(takewhile(lambda prefix: prefix.key in self._origins, prefixes))
        if not known:
            return 0
        origin = self._origins[known[-1].key]
        if not _repeats(stretch, given_id, origin, prefixes, len(known)):
            return 0
        self._merged.setdefault(stretch.unit, origin.conversation)
        goes_on_from_its_end = len(known) < len(prefixes) and origin.end == known[-1].key
        if goes_on_from_its_end:
            origin.end = None
        return len(known)


def _prefixes(stretch: Conversation) -> list[_Prefix]:
    """One for each step or, where the reader has told copies of single requests, for the last alone."""
    messages, found = stretch.history.messages, []
    key, characters, read = hash(stretch.history.envelope.system), 0, 0
    for step in stretch.steps:
        end = step.position + step.length
        for message in messages[read:end]:
            key = hash((key, message.role, message.text, *message.calls, *message.results))
            if message.role != "system":
                characters += len(message.text) + sum(len(result.text) for result in message.results)
        read = end
        found.append(_Prefix(hash((key, step.usage)), characters))
    return found[-1:] if stretch.names_requests else found


def _repeats(stretch: Conversation, given_id: str, origin: _Origin, prefixes: list[_Prefix], shared: int) -> bool:
    if stretch.forked or origin.forked:
        return True
    last = prefixes[shared - 1]
    one_holds_the_other = shared == len(prefixes) or origin.end == last.key
    if one_holds_the_other:
        return given_id == origin.id or last.characters >= TELLING_CHARACTERS
    if stretch.steps[shared - 1].usage:  # two real requests would differ in what they found in the cache
        return last.characters >= TELLING_CHARACTERS
    return shared >= max(FORK_STEPS, FORK_SHARE * len(prefixes))


def _billed_from(stretch: Conversation, shared: int) -> Conversation | None:
    """The last shared request stays, unbilled, since it warms the cache."""
    if not any(step.billed for step in stretch.steps[shared:]) and not stretch.probes:
        return None
    return replace(stretch, logged_steps=[stretch.steps[shared - 1]._replace(billed=False), *stretch.steps[shared:]])
