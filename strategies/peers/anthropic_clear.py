"""Our model of the clearing that Anthropic does on its servers. It follows their docs, and is not their code.

platform.claude.com/docs/en/build-with-claude/context-editing
"""

import numpy as np
from pydantic import Field

from prunebench.history.pruned import Pruned
from strategies.parts.base import Request, Strategy
from strategies.parts.masking import masked_forms, with_masked

PLACEHOLDER = "[Tool result cleared]"


class AnthropicClear(Strategy):
    name = "anthropic_clear"
    does = "clears all but the last few tool results once the prompt is long"
    foreign = True

    trigger: int = Field(100_000, ge=1)  # input tokens
    keep: int = Field(3, ge=0)
    clear_at_least: int = Field(0, ge=0)

    def prune(self, request: Request) -> Pruned:
        """Each time that the prompt passes the trigger, all but the last few results are cleared, and stay so."""
        history, tokenizer = request.history, request.models.tokenizer
        saved, results = np.maximum(masked_forms(request, PLACEHOLDER)[1], 0), np.flatnonzero(history.has("tool"))
        total, saved_before = (
            tokenizer.of_envelope(history) + np.cumsum(tokenizer.of_messages(history)),
            np.append(0, np.cumsum(saved)),
        )
        cleared_before = 0
        for end in np.flatnonzero((total > self.trigger) & ~history.has("assistant")).tolist():
            count = int(results.searchsorted(end, side="right")) - self.keep
            boundary = int(results[count - 1]) + 1 if count > 0 else 0
            overflows = total[end] - saved_before[cleared_before] > self.trigger
            if overflows and saved_before[boundary] - saved_before[cleared_before] >= self.clear_at_least:
                cleared_before = boundary
        return with_masked(request, np.flatnonzero(saved[:cleared_before]), PLACEHOLDER)
