"""What a provider's prompt cache could hold for each request of a conversation. No price enters here."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prunebench.billing.breakpoints import Continuation, breakpoints
from prunebench.billing.traffic import Row
from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned

LOOK_BACK = 20  # blocks before a breakpoint in which an earlier entry is found


class _Entry(NamedTuple):
    """What a breakpoint left in the cache."""

    place: int  # how many messages it holds
    request: int  # the last one that marked or read it
    time: float


class PromptCache:
    """One model's."""

    def __init__(self) -> None:
        self._sent_at: dict[int, float] = {}  # by a prefix's hash
        self._entries: dict[int, _Entry] = {}  # likewise
        self._previous: np.ndarray | None = None
        self._continuation = Continuation()
        self._time = math.nan
        self._request = 0

    def send(self, pruned: Pruned, ends: np.ndarray, time: float, follows: bool = True) -> Row:
        """`ends[n]` is the prompt's size up to its nth message. `follows` is False after requests were left out."""
        now = Continuation.of(self._previous if follows else None, pruned.parts)
        takes_markers = pruned.history.format.takes_breakpoints
        marks = breakpoints(pruned, now, self._continuation) if takes_markers else [len(pruned.order)]
        found = self._entries_found(pruned, marks)
        row = Row(tokens=ends[-1], gap=time - self._time, marked=ends[marks[-1]], broke=now.broke)
        row = self._with_entries(row, found, ends, time)

        hashes, known = pruned.prefix_hashes, 0
        if self._previous is not None:
            known = now.shared + 1
            longest, sent_at = self._longest_prefix_sent(hashes, known)
            row = row._replace(recent=ends[now.shared], prefix=ends[longest], prefix_age=time - sent_at)

        self._request += 1
        self._sent_at.update(dict.fromkeys(hashes[known:].tolist(), time))
        if follows:
            touched: Sequence[int] = marks + [entry.place for entry in found[:1]]
            self._continuation = now
        else:  # the requests that were left out would have marked what this one shares with them
            touched = range(len(hashes))
        for place in touched:
            self._entries[int(hashes[place])] = _Entry(place, self._request, time)
        self._previous, self._time = pruned.parts, time
        return row

    def _with_entries(self, row: Row, found: list[_Entry], ends: np.ndarray, time: float) -> Row:
        if found:
            row = row._replace(entry=ends[found[0].place], entry_age=time - found[0].time)
        if recent := [entry for entry in found if entry.request == self._request]:
            row = row._replace(recent_entry=ends[recent[0].place])
        return row

    def _longest_prefix_sent(self, hashes: np.ndarray, known: int) -> tuple[int, float]:
        """How many messages it has, and when it was last sent. The first `known` prefixes are the last request's."""
        longest = bisect_left(hashes, True, known, key=lambda value: int(value) not in self._sent_at) - 1
        return longest, self._sent_at[int(hashes[longest])] if longest >= known else self._time

    def _entries_found(self, pruned: Pruned, marks: list[int]) -> list[_Entry]:
        """The nearest entry that each breakpoint finds, the longest first."""
        found, hashes, blocks = [], pruned.prefix_hashes.tolist(), pruned.output.column(_blocks).tolist()
        for place in marks:
            looked = 0
            while place >= 0 and looked < LOOK_BACK:
                if entry := self._entries.get(hashes[place]):
                    found.append(entry)
                    break
                place -= 1
                looked += blocks[place] if place >= 0 else 0
        return sorted(found, reverse=True)


def _blocks(messages: Sequence[Message]) -> np.ndarray:
    return np.array([max(1, bool(m.text) + len(m.calls) + len(m.results) + bool(m.thinking)) for m in messages])
