"""Our token counts, corrected to those that the provider recorded."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from prunebench.history.conversations import Conversation, Step
from prunebench.history.pruned import Pruned

PLAUSIBLE = 3  # a provider's count is within this factor of ours
REAL_CUT = 1000  # tokens


class Sizes:
    """The first request shows what the log leaves out, and each later one the size of the messages that it added."""

    def __init__(self, conversation: Conversation, counts: np.ndarray, envelope: int) -> None:
        self._counts = counts
        self._results = conversation.history.has("tool")
        measured = [step for step in conversation.steps if step.usage and step.usage.prompt]
        self._corrects = bool(measured)
        self.scale = _scale(measured, counts)
        self.envelope = envelope * self.scale  # the system prompt and the tools, logged or not
        self.unlogged = 0.0
        # Where the prompt shrank, the agent cut its own history. Each such request starts a new set of sizes.
        self._starts, self._sets = [0], [counts * self.scale]
        self.own_cuts = 0
        self._summed = -1, np.zeros(0)  # the set that was last added up, and its sums
        if measured:
            self._fit_first(measured[0])
        for before, step in pairwise(measured):
            self._fit_next(before, step)

    @property
    def unlogged_in_our_tokens(self) -> int:
        """What a pruner in production would count for the system prompt and the tools that the log leaves out."""
        return round(self.unlogged / self.scale)

    def at(self, position: int) -> np.ndarray:
        """Each message's size in the request that sends `position` of them."""
        return self._sets[bisect_right(self._starts, position) - 1]

    def ends(self, position: int) -> np.ndarray:
        """In that request, the prompt's size before the first message and after each."""
        number = bisect_right(self._starts, position) - 1
        if self._summed[0] != number:
            self._summed = number, self.envelope + np.append(0, np.cumsum(self._sets[number]))
        return self._summed[1]

    def of(self, pruned: Pruned, counts: np.ndarray, position: int) -> np.ndarray:
        """The size of each message of the output, given our counts. A rewrite is corrected as its original is."""
        if not self._corrects:
            return counts
        logged = (pruned.sources >= 0) & (pruned.sources < position)
        sources = pruned.sources * logged
        return counts * np.where(logged, self.at(position)[sources] / self._counts[sources], self.scale)

    def _fit_first(self, step: Step) -> None:
        sizes = self._sets[0]
        visible = self.envelope + sizes[: step.position].sum()
        if _prompt(step) >= visible:
            self.unlogged = _prompt(step) - visible
            self.envelope += self.unlogged
        else:
            self.envelope *= _prompt(step) / visible
            sizes[: step.position] *= _prompt(step) / visible

    def _fit_next(self, before: Step, step: Step) -> None:
        sizes, new = self._sets[-1], slice(before.position, step.position)
        expected, grown = sizes[new].sum(), _prompt(step) - _prompt(before)
        if grown > 0 and expected:
            sizes[new] *= grown / expected
            return
        sizes = sizes.copy()
        old = sizes[: before.position] * self._results[: before.position]
        left_to_cut = np.maximum(expected - grown - (np.cumsum(old) - old), 0)
        sizes[: before.position] -= np.minimum(old, left_to_cut)  # the oldest tool results go first
        if -grown > REAL_CUT:
            self.own_cuts += 1
        self._starts.append(step.position)
        self._sets.append(sizes)


def _prompt(step: Step) -> int:
    return step.usage.prompt if step.usage else 0


def _scale(steps: Sequence[Step], counts: np.ndarray) -> float:
    """The provider's tokens for each of ours, over the messages that the requests added."""
    theirs = np.diff([_prompt(step) for step in steps])
    ours = np.diff(np.append(0, np.cumsum(counts))[[step.position for step in steps]])
    usable = (theirs > ours / PLAUSIBLE) & (theirs < ours * PLAUSIBLE)
    return float(theirs[usable].sum() / ours[usable].sum()) if usable.any() else 1.0
