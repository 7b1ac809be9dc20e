"""Old tool results become a short placeholder. The calls stay."""

import numpy as np
from pydantic import Field

from prunebench.history.pruned import Pruned, Reason
from strategies.parts.base import Request, Strategy
from strategies.parts.selection import Ranking, last

PLACEHOLDER = "[result removed]"


class MaskToolResults(Strategy):
    name = "mask_tool_results"

    keep_last: int = Field(3, ge=0)  # messages that hold tool results
    trigger_tokens: int = Field(0, ge=0)

    def rank(self, request: Request) -> Ranking:
        return Ranking(np.arange(len(request.history)))

    def prune(self, request: Request) -> Pruned:
        history, tokenizer = request.history, request.models.tokenizer
        pruned = super().prune(request)
        if request.tokens <= self.trigger_tokens:
            return pruned
        results = history.has("tool")
        pinned = np.logical_or.reduceat(history.current | history.has("protected"), history.unit_starts)
        sizes = tokenizer.of_messages(history)
        masks = history.shared.setdefault(("masks", tokenizer.name), {})
        for index in np.flatnonzero(results & ~last(results, self.keep_last) & ~pinned[history.unit_of]):
            message = history.messages[index]
            if message not in masks:
                masked = history.format.mask(message, PLACEHOLDER)
                masks[message] = masked if tokenizer.of_message(masked) < sizes[index] else None
            if masks[message]:
                pruned.order[index] = len(history) + len(pruned.added)
                pruned.reasons[index] = Reason.MASKED
                pruned.added.append(masks[message])
        return pruned
