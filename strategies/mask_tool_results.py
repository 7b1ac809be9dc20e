"""Old tool results become a short placeholder. The calls stay."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned, whole
from strategies.parts.base import Request, Strategy
from strategies.parts.masking import ToolNames, is_among, masked_forms, with_masked
from strategies.parts.selection import last
from strategies.parts.traffic import Axes, Traffic

PLACEHOLDER = "[result removed]"


class MaskToolResults(Strategy):
    name = "mask_tool_results"
    does = "replaces old tool results with a short placeholder"

    keep_last: int = Field(3, ge=0)  # messages that hold tool results
    trigger_tokens: int = Field(0, ge=0)
    batch_tokens: int = Field(0, ge=0)  # it waits until this much can be cleared at once, so that the cache holds
    keep_tools: ToolNames = ()

    @classmethod
    def default_grid(cls, traffic: Traffic) -> list[Axes]:
        return [{"keep_last": [3, 10], "batch_tokens": [0, int(traffic.large_prompt) // 5000 * 1000 or 500]}]

    @classmethod
    def misfit(cls, traffic: Traffic) -> str | None:
        if traffic.limit and traffic.large_prompt > traffic.limit:
            return "it has no budget, so it cannot hold the context limit"
        return None if traffic.has_tools else "the logs have no tool results"

    @property
    def edits_rarely(self) -> bool:
        return bool(self.batch_tokens)

    def prune(self, request: Request) -> Pruned:
        history, results = request.history, request.history.has("tool")
        if request.tokens <= self.trigger_tokens:
            return whole(history)
        saved = masked_forms(request, PLACEHOLDER)[1]
        must_stay = (
            (history.current & results) | history.has("protected") | history.column(_call_one_of, self.keep_tools)
        )
        pinned = history.units_with(must_stay)[history.unit_of]
        old = np.flatnonzero(results & ~last(results, self.keep_last) & ~pinned & (saved > 0))
        return with_masked(request, old[: self._in_whole_batches(saved[old])], PLACEHOLDER)

    def _in_whole_batches(self, saved: np.ndarray) -> int:
        if not self.batch_tokens:
            return len(saved)
        total, count = np.append(0, np.cumsum(saved)), 0
        while (end := int(np.searchsorted(total, total[count] + self.batch_tokens))) <= len(saved):
            count = end
        return count


def _call_one_of(messages: Sequence[Message], tools: ToolNames) -> np.ndarray:
    return np.array([any(is_among(call.name, tools) for call in message.calls) for message in messages])
