"""A history's units as `working_set` weighs them: how large each is, what it is about, and whether it may go."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prunebench.formats.base import Format
from prunebench.history.messages import Message
from strategies.parts.base import Request
from strategies.working_set import notes

WRITTEN_SHARE = 0.7
SUBJECTS = 6  # files that count for one step
SAID, CALLS, TIME, FIXED = range(4)


@dataclass(frozen=True)
class Rounds:
    said: np.ndarray  # for each message, a fingerprint
    times: np.ndarray
    bounds: np.ndarray  # each unit's first message, and the end of the last
    sizes: np.ndarray  # this and the rest are for each unit
    clearable: np.ndarray
    droppable: np.ndarray  # else it stays, cleared: its thinking or its user's words must
    writes: np.ndarray  # its arguments are much of it, as when it writes a file
    calls: np.ndarray  # a hash of them
    subjects: np.ndarray  # hashes, or 0

    @classmethod
    def of(cls, request: Request) -> "Rounds":
        history, starts = request.history, request.history.unit_starts
        facts = history.column("rounds", lambda messages: np.array([_facts(m, history.format) for m in messages]))
        each = request.models.tokenizer.of_messages(history)
        sizes = np.add.reduceat(each, starts)
        is_round = history.units_with(history.has("tool")) & history.units_with(history.has("calls"))
        pinned = history.units_with(history.has("protected") | (facts[:, FIXED] > 0))
        holds_more = history.has("asks") | (history.has("thinking") & history.keeps_running_thinking)
        return cls(
            facts[:, SAID] + history.has("protected") / 2,
            facts[:, TIME],
            np.append(starts, len(history)),
            sizes.astype(float),
            is_round & ~pinned,
            ~history.units_with(holds_more),
            np.add.reduceat(each * history.has("calls"), starts) > WRITTEN_SHARE * sizes,
            np.add.reduceat(facts[:, CALLS], starts),
            np.maximum.reduceat(facts[:, FIXED + 1 :], starts),
        )

    def before(self, position: int) -> "Rounds":
        """As the request that sent this many messages saw them."""
        count = int(self.bounds[:-1].searchsorted(position))
        units = (
            values[:count]
            for values in (self.sizes, self.clearable, self.droppable, self.writes, self.calls, self.subjects)
        )
        return Rounds(self.said[:position], self.times[:position], self.bounds[: count + 1], *units)

    @property
    def has_subject(self) -> np.ndarray:
        return np.asarray(self.subjects.any(axis=1))

    @property
    def is_stale(self) -> np.ndarray:
        """Its calls were made again."""
        return np.asarray(_last_equal(self.calls) != np.arange(len(self.calls)))

    @property
    def idle(self) -> np.ndarray:
        """The steps since it, or any of its files, was last touched."""
        units, places = np.nonzero(self.subjects)
        touched = np.arange(len(self.sizes))
        np.maximum.at(touched, units, units[_last_equal(self.subjects[units, places])])
        return np.asarray(len(self.sizes) - 1 - touched)

    @property
    def revisited(self) -> np.ndarray:
        """Whether a later step came back to one of its files, or it came back to an earlier step's."""
        units, places = np.nonzero(self.subjects)
        _, group, counts = np.unique(self.subjects[units, places], return_inverse=True, return_counts=True)
        return np.bincount(units, counts[group] > 1, len(self.sizes)) > 0

    def longest_pause(self, since: int) -> float:
        """In seconds, where the messages have times."""
        return float(np.nanmax(np.diff(self.times[max(0, since - 1) :]), initial=0))


def _facts(message: Message, format: Format) -> Sequence[float]:
    subjects = [_hashed(path) for path in dict.fromkeys(notes.subjects(message))][:SUBJECTS]
    calls = "".join(call.name + call.arguments for call in message.calls)
    takes_no_note = bool(message.results) and format.mask(message, "").results[0].text != ""
    time = np.nan if message.time is None else message.time
    return [_hashed(message.content), _hashed(calls), time, takes_no_note, *subjects, *[0] * (SUBJECTS - len(subjects))]


def _hashed(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def _last_equal(values: np.ndarray) -> np.ndarray:
    """For each place, the last one with the same value."""
    _, first, group = np.unique(values[::-1], return_index=True, return_inverse=True)
    return np.asarray(len(values) - 1 - first[group][::-1])
