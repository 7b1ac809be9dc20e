"""What a provider's prompt cache could hold for each request of a conversation. No price enters here."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prunebench.billing.breakpoints import Continuation, breakpoints
from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned

LOOK_BACK = 20  # blocks before a breakpoint in which an earlier entry is found


class Reuse(NamedTuple):
    """In tokens and seconds. An age of NaN is unknown, and counts as fresh."""

    tokens: float
    gap: float = math.nan  # since the request before
    recent: float = 0  # the start that it shares with that request
    prefix: float = 0  # the longest start that it shares with any earlier one
    prefix_age: float = math.nan
    # For a provider that caches only up to breakpoints:
    recent_entry: float = 0
    entry: float = 0
    entry_age: float = math.nan
    marked: float = 0  # up to the last breakpoint
    broke: float = 0  # 1 if it does not merely append to the request before


class PromptCache:
    def __init__(self) -> None:
        self._prefixes: dict[int, float] = {}  # a prefix's hash, and when it was sent
        self._entries: dict[int, tuple[int, float]] = {}  # and the request that last marked or read it, and when
        self._previous: np.ndarray | None = None
        self._continuation, self._time, self._number = Continuation(), math.nan, 0

    def send(self, pruned: Pruned, ends: np.ndarray, time: float, follows: bool = True) -> Reuse:
        """`ends[n]` is the prompt's size up to its nth message. `follows` is False after requests were left out."""
        hashes = pruned.prefix_hashes
        now = Continuation.of(self._previous if follows else None, pruned.parts)
        marks = breakpoints(pruned, now, self._continuation)
        entries = self._entries_found(pruned, marks)
        entry, (_, entry_time) = entries[0] if entries else (None, (0, math.nan))
        recent_entry = next((place for place, (number, _) in entries if number == self._number), None)
        known = now.shared + 1 if self._previous is not None else 0
        prefix = bisect_left(hashes, True, known, key=lambda value: int(value) not in self._prefixes) - 1
        reuse = Reuse(
            tokens=ends[-1],
            gap=time - self._time,
            recent=ends[now.shared] if self._previous is not None else 0,
            prefix=ends[prefix] if prefix >= 0 else 0,
            prefix_age=time - (self._prefixes[int(hashes[prefix])] if prefix >= known else self._time),
            recent_entry=0 if recent_entry is None else ends[recent_entry],
            entry=0 if entry is None else ends[entry],
            entry_age=time - entry_time,
            marked=ends[marks[-1]],
            broke=now.broke,
        )
        self._number += 1
        self._prefixes.update(dict.fromkeys(hashes[known:].tolist(), time))
        # The requests that were left out would have marked what this one shares with them.
        touched = [*marks, *(place for place, _ in entries[:1])] if follows else range(len(hashes))
        self._entries.update({int(hashes[place]): (self._number, time) for place in touched})
        self._previous, self._time = pruned.parts, time
        self._continuation = now if follows else self._continuation
        return reuse

    def _entries_found(self, pruned: Pruned, marks: list[int]) -> list[tuple[int, tuple[int, float]]]:
        """For each breakpoint from the last, the nearest entry that it finds."""
        found, blocks = [], pruned.output.column("blocks", _blocks)
        for place in reversed(marks):
            looked = 0
            while place >= 0 and looked < LOOK_BACK:
                if entry := self._entries.get(int(pruned.prefix_hashes[place])):
                    found.append((place, entry))
                    break
                place -= 1
                looked += blocks[place] if place >= 0 else 0
        return sorted(found, reverse=True)


def _blocks(messages: Sequence[Message]) -> np.ndarray:
    return np.array([max(1, bool(m.text) + len(m.calls) + len(m.results) + bool(m.thinking)) for m in messages])
