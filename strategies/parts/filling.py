"""Fill a budget with whole units, so that a user message comes first."""

import numpy as np

from prunebench.errors import BudgetError
from prunebench.history import History
from prunebench.history.tokens import Tokenizer

BLOCK = 64  # units tried one by one, before those that can no longer fit are weeded out at once


class Units:
    def __init__(self, history: History, tokenizer: Tokenizer) -> None:
        starts = history.unit_starts
        self.sizes = np.add.reduceat(tokenizer.of_messages(history), starts)
        self.speaking = ~history.has("system")[starts]
        self._turn = history.turn_of[starts]
        # The last user message at or before each unit, or -1 for a greeting that none precedes.
        self.opener = np.maximum.accumulate(np.where(history.has("user")[starts], np.arange(len(starts)), -1))

    def fill(
        self, required: np.ndarray, wanted: np.ndarray, budget: float, fixed: int, contiguous: bool
    ) -> tuple[np.ndarray, int | None]:
        """The units to keep, and the user message that is among them only so that one comes first."""
        kept = required.copy()
        kept[wanted] = True
        first = self._first(required)
        if not kept.all():
            kept[:first] &= (self.opener >= 0)[:first] | ~self.speaking[:first]
        lead = self._lead(self._first(kept))
        if self._size(kept, lead) + fixed > budget:
            least = self._size(required, self._lead(first)) + fixed
            if least > budget:
                raise BudgetError(least, int(budget))
            kept = self._one_by_one(required, wanted, int(budget - least), contiguous)
            lead = self._lead(self._first(kept))
        if lead is not None:
            kept[lead] = True
        return kept, lead

    def fill_by_turns(
        self, required: np.ndarray, wanted: np.ndarray, budget: float, fixed: int, contiguous: bool
    ) -> tuple[np.ndarray, None]:
        """So that roles alternate, whatever is kept of a turn brings the turn's first unit and its last."""
        spoken = np.flatnonzero(self.speaking)
        last_of = dict(zip(self._turn[spoken].tolist(), spoken.tolist(), strict=True))
        first_of = dict(zip(self._turn[spoken[::-1]].tolist(), spoken[::-1].tolist(), strict=True))
        kept = np.zeros(len(required), dtype=bool)

        def missing(unit: int) -> list[int]:
            frame = (first_of[self._turn[unit]], last_of[self._turn[unit]]) if self.speaking[unit] else ()
            return [each for each in {unit, *frame} if not kept[each]]

        for unit in np.flatnonzero(required).tolist():
            kept[missing(unit)] = True
        if (size := int(self.sizes @ kept) + fixed) > budget:
            raise BudgetError(size, int(budget))
        for unit in wanted.tolist():
            if size + (cost := int(self.sizes[missing(unit)].sum())) <= budget:
                kept[missing(unit)], size = True, size + cost
            elif contiguous:
                break
        return kept, None

    def _one_by_one(self, required: np.ndarray, wanted: np.ndarray, room: int, contiguous: bool) -> np.ndarray:
        kept, first = required.copy(), self._first(required)
        lead_size = self._lead_size(first)
        while len(wanted):
            block, wanted = wanted[:BLOCK], wanted[BLOCK:]
            for unit, size in zip(block.tolist(), self.sizes[block].tolist(), strict=True):
                opens = unit < first and self.speaking[unit]
                if kept[unit] or (opens and self.opener[unit] < 0):
                    continue
                # An earlier first unit needs its own lead, and sets the last one free.
                new_lead_size = self._lead_size(unit) if opens else lead_size
                cost = size + new_lead_size - lead_size
                if cost <= room:
                    kept[unit] = True
                    room -= cost
                    if opens:
                        first, lead_size = unit, new_lead_size
                elif contiguous:
                    return kept
            if not contiguous:
                wanted = wanted[self.sizes[wanted] <= room + lead_size]
        return kept

    def _first(self, kept: np.ndarray) -> int:
        speaking = kept & self.speaking
        first = int(speaking.argmax())
        return first if speaking[first] else len(kept)

    def _lead(self, first: int) -> int | None:
        """The user message that the first kept unit needs before it."""
        opener = int(self.opener[first]) if first < len(self.opener) else -1
        return None if opener in (-1, first) else opener

    def _lead_size(self, first: int) -> int:
        return 0 if (lead := self._lead(first)) is None else int(self.sizes[lead])

    def _size(self, kept: np.ndarray, lead: int | None) -> int:
        return int(self.sizes @ kept) + (0 if lead is None else int(self.sizes[lead]))
