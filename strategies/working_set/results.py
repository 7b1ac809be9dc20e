"""A tool result as `working_set` weighs it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prunebench.history import History, tools
from prunebench.history.messages import ToolCall

LONGEST_READ = 200_000  # characters of a result
LONGEST_POINTER = 400
SAME_FILE_LINES = 0.9  # the share of a file's lines that is still there when it is read again after an edit
_POINTS_BACK = re.compile(r"unchanged|no change|not changed|(?:earlier|previous) \w* ?(?:result|read)|see above", re.I)
_LINE_NUMBER = re.compile(r"^ *\d+[→\t:|]", re.M)


@dataclass(frozen=True, eq=False)
class Result:
    index: int  # of its message in the history
    place: int  # among that message's results
    call: ToolCall
    text: str
    failed: bool
    tokens: float
    step: int

    @cached_property
    def files(self) -> frozenset[str]:
        return tools.files_of(self.call)

    @cached_property
    def lines(self) -> frozenset[int]:
        """Hashed, and without the numbers that move when a file is edited."""
        return frozenset(map(hash, _LINE_NUMBER.sub("", self.text[:LONGEST_READ]).split("\n")))

    @property
    def points_back(self) -> bool:
        """It says only that an earlier result still holds."""
        return len(self.text) <= LONGEST_POINTER and bool(_POINTS_BACK.search(self.text))

    def is_about_the_same(self, other: "Result") -> bool:
        if self.call.name != other.call.name:
            return False
        return self.call.arguments == other.call.arguments or not self.files.isdisjoint(other.files)

    def repeats(self, earlier: "Result") -> bool:
        """It says all that the earlier one did, but for a file's lines that have since been edited."""
        if not self.is_about_the_same(earlier):
            return False
        still_there = len(self.lines & earlier.lines) / len(earlier.lines)
        return still_there >= (SAME_FILE_LINES if self.files else 1)


def results_in(history: History, new: range, sizes: np.ndarray, step: int) -> Iterator[Result]:
    """Those that a note may replace. Ids can repeat, so each call is answered once, in order."""
    is_protected = history.units_with(history.has("protected"))[history.unit_of]
    calls: list[ToolCall] = []
    for index in new:
        message = history.messages[index]
        calls += message.calls
        if not message.results or is_protected[index] or history.format.mask(message, "").results[0].text:
            continue
        characters = len(message.text) + sum(len(result.text) + 1 for result in message.results)
        for place, result in enumerate(message.results):
            if call := next((call for call in calls if call.id == result.id), None):
                calls.remove(call)
                tokens = float(sizes[index]) * (len(result.text) + 1) / characters
                yield Result(index, place, call, result.text, result.failed, tokens, step)
