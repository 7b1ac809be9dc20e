"""What a search knows of the user's requests, so that each strategy can fit its default grid to them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

LADDER = [step * 10**power for power in range(2, 7) for step in (1, 1.5, 2, 3, 4, 6, 8)]
LONG_LOOP = 10  # requests for each user message, on average
MOSTLY_TOOL_CALLS = 2 / 3  # of the requests
Axes = dict[str, Any]  # a list is an axis, and any other value is the same in every setting


@dataclass
class Traffic:
    limit: int | None = None  # the context limit
    aims_at_cost: bool = True
    runs_a_language_model: bool = True
    prompts: list[int] = field(default_factory=list)  # the size of each request and probe
    must_stay: int = 0  # the most that one of them protects
    turns: int = 0
    most_turns: int = 0
    requests: int = 0
    tool_calls: int = 0  # the requests that were answered with one
    has_questions: bool = False
    has_tools: bool = False

    @property
    def large_prompt(self) -> float:
        return float(np.quantile(self.prompts, 0.9))

    def budgets(self, *shares: float) -> list[int]:
        """Round sizes near these shares of a large prompt, with room beside what must stay, and the limit itself."""
        large = min(self.large_prompt, self.limit or np.inf)
        allowed = [size for size in LADDER if size >= self.must_stay * 1.1 + 100] or [2 * self.must_stay]
        sizes = {int(min(allowed, key=lambda size: abs(np.log(size / (share * large))))) for share in shares}
        return sorted({min(size, self.limit) for size in (*sizes, self.limit)} if self.limit else sizes)

    @property
    def against_choosing_turns(self) -> str | None:
        if self.most_turns <= 2:
            return "no conversation has over two turns"
        return self._against_long_loops

    @property
    def against_retrieval(self) -> str | None:
        is_an_agent = self.tool_calls > MOSTLY_TOOL_CALLS * self.requests and not self.has_questions
        if is_an_agent and self.aims_at_cost and not self.limit:
            return "retrieval needs a question, and most steps here are tool calls"
        return self._against_long_loops

    @property
    def _against_long_loops(self) -> str | None:
        return "the runs have few turns, each a long tool loop" if self.requests > LONG_LOOP * self.turns else None
