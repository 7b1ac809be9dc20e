"""A pruner for the prompt cache. Between its edits it only appends, and it edits when that pays."""

import numpy as np
from pydantic import Field

from prunebench.history.pruned import Pruned
from prunebench.models.toolkit import Model, Models
from strategies.chain import compose
from strategies.hybrid.signals import TOOL_CHARACTERS
from strategies.parts import constraints
from strategies.parts.base import Request, Strategy
from strategies.parts.masking import ToolNames
from strategies.parts.remarks import remarks_on
from strategies.parts.selection import Ranking, recent_turns, select
from strategies.parts.traffic import Axes, Traffic
from strategies.stepped_fifo import last_cut
from strategies.working_set import thinning
from strategies.working_set.clearing import Terms, clear
from strategies.working_set.use import Patience

DIAL = (0, 0.5, 1)  # and each setting at these:
STEPS = (12, 3, 0)
STEPS_FOR_A_FILE = (40, 15, 2)
GAPS = (6, 2, 0)
QUOTED_SHARE = (0.25, 0.16, 0.05)
CHAT_KEPT_SHARE = (0.6, 0.45, 0.1)

LONGEST_CONSTRAINT = 600  # tokens. A longer message is mostly something else, such as pasted code
RETRIEVED_SHARE, LEAST_RETRIEVED = 0.04, 500  # of what has left the prefix, and in tokens
RETRIEVED_OF_A_BUDGET, CUT_TO = 0.25, 0.7
PREFIX, RETRIEVED, CURRENT_TURN = range(3)


class WorkingSet(Strategy):
    name = "working_set"
    does = "clears old tool results and thins old chat, when the prompt cache makes that pay"

    aggressiveness: float = Field(0.25, ge=0, le=1)
    max_tokens: int | None = Field(None, ge=1)
    keep_tools: ToolNames = ()

    @classmethod
    def default_grid(cls, traffic: Traffic) -> list[Axes]:
        if traffic.limit and traffic.large_prompt > traffic.limit:  # the budget then decides, far more than this
            return [{"aggressiveness": [0.25, 1.0], "max_tokens": traffic.limit}]
        capped = {"max_tokens": traffic.limit} if traffic.limit else {}
        return [{"aggressiveness": [0.0, 0.25, 0.5, 0.75, 1.0], **capped}]

    def why_dropped(self, score: float | None) -> str:
        return "it is old, and no later step had used it"

    @property
    def edits_rarely(self) -> bool:
        return True

    def uses(self, models: Models) -> list[Model]:
        return [models.embedder]  # for long chats, and for remarks on a standing rule

    def prune(self, request: Request) -> Pruned:
        tokenizer = request.models.tokenizer
        patience = Patience(self._dialled(STEPS), self._dialled(STEPS_FOR_A_FILE), self._dialled(GAPS))
        cleared = clear(request, Terms(patience, self._dialled(QUOTED_SHARE), self.keep_tools, self.max_tokens))
        is_a_long_chat = request.derived(thinning.is_a_long_chat)
        overflows = self.max_tokens is not None and cleared.tokens(tokenizer) > self.max_tokens
        if not is_a_long_chat and not overflows:
            return cleared
        return compose(cleared, select(cleared.output, self._rank(request, cleared, is_a_long_chat), tokenizer))

    def _dialled(self, settings: tuple[float, ...]) -> float:
        return float(np.interp(self.aggressiveness, DIAL, settings))

    def _rank(self, request: Request, cleared: Pruned, is_a_long_chat: bool) -> Ranking:
        """The stable prefix, then what is retrieved for this query, then the current turn."""
        history, tokenizer = request.history, request.models.tokenizer
        sizes = tokenizer.of_messages(cleared.output)
        standing = constraints.detected(history) & (sizes <= LONGEST_CONSTRAINT)
        task = np.arange(len(history)) == history.has("user").argmax()
        pinned = standing | task | history.has("protected")
        if self.max_tokens:
            standing = constraints.within(standing, sizes, self.max_tokens)
        remarks = remarks_on(request, standing, self.max_tokens or np.inf, TOOL_CHARACTERS if is_a_long_chat else 0)
        pinned[remarks] = True

        gone, room = np.zeros(len(history), dtype=bool), 0.0
        if is_a_long_chat:
            gone = thinning.thinned(request, self._dialled(CHAT_KEPT_SHARE)) & ~pinned
        if gone.any():
            room = max(LEAST_RETRIEVED, RETRIEVED_SHARE * sizes[gone].sum())
        if self.max_tokens:
            budget = self.max_tokens - tokenizer.of_envelope(history)
            reserved = budget * RETRIEVED_OF_A_BUDGET if is_a_long_chat else 0
            room = min(room, reserved) if room else reserved
            start = last_cut(np.where(gone, 0, sizes), pinned, budget - reserved, (budget - reserved) * CUT_TO)
            gone |= (history.unit_of < history.unit_of[start]) & ~pinned

        found = thinning.retrieved(request, gone, room) if room else np.zeros(0, dtype=np.int64)
        layout = np.full(len(history), PREFIX)
        layout[found] = RETRIEVED
        layout[recent_turns(history, 0)] = CURRENT_TURN
        wanted = np.concatenate([np.flatnonzero(task), remarks, np.sort(found), np.flatnonzero(~gone)[::-1]])
        return Ranking(wanted, also_protected=standing, max_tokens=self.max_tokens, layout=layout)
