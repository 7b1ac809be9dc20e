"""The default grid, fitted to the sizes of the user's own prompts."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import yaml

from prunebench.billing.sizes import Sizes
from prunebench.history.conversations import Conversation
from prunebench.history.tokens import Tokenizer
from runners.engine.cells import Grid
from runners.engine.options import Group, RunOptions
from runners.shell import CONF

LADDER = [step * 10**power for power in range(2, 7) for step in (1, 1.5, 2, 3, 4, 6, 8)]
CONVERSATIONS_PROFILED = 200
LONG_LOOP = 10  # requests for each user message, on average
MOSTLY_TOOL_CALLS = 2 / 3  # of the requests


@dataclass
class Profile:
    limit: int | None = None  # the context limit
    prompts: list[int] = field(default_factory=list)  # the size of each request and probe
    must_stay: int = 0  # the most that one of them protects
    turns: int = 0
    most_turns: int = 0
    requests: int = 0
    tool_calls: int = 0  # the requests that were answered with one
    has_questions: bool = False
    has_tools: bool = False

    @classmethod
    def of(cls, conversations: Iterable[Conversation], tokenizer: Tokenizer, limit: int | None) -> "Profile":
        profile = cls(limit)
        for conversation in conversations:
            profile._add(conversation, tokenizer)
        return profile

    def _add(self, conversation: Conversation, tokenizer: Tokenizer) -> None:
        history = conversation.history
        sizes, envelope = tokenizer.of_messages(history), tokenizer.of_envelope(history)
        envelope += Sizes(conversation, sizes, envelope).unlogged_in_our_tokens
        positions = [step.position for step in conversation.steps] + [probe.position for probe in conversation.probes]
        last = np.array(positions, dtype=np.int64) - 1
        self.prompts += (envelope + np.cumsum(sizes))[last].tolist()
        running = np.add.reduceat(sizes, history.unit_starts)[history.unit_of] * history.has("tool")
        query = sizes[history.turn_starts][history.turn_of]
        least = envelope + np.cumsum(sizes * history.has("protected")) + query + running
        could_fit = least[last][least[last] <= (self.limit or np.inf)]
        self.must_stay = max(self.must_stay, int(could_fit.max(initial=0)))
        self.turns += int(history.has("user").sum())
        self.most_turns = max(self.most_turns, int(history.has("user").sum()))
        self.requests += len(conversation.steps)
        self.tool_calls += int(np.add.reduceat(history.has("calls"), history.unit_starts).astype(bool).sum())
        self.has_questions |= any(probe.question is not None for probe in conversation.probes)
        self.has_tools |= bool(history.has("tool").any())

    def budgets(self, *shares: float) -> list[int]:
        """Round sizes near these shares of a large prompt, with room beside what must stay, and the limit itself."""
        large = min(float(np.quantile(self.prompts, 0.9)), self.limit or np.inf)
        allowed = [size for size in LADDER if size >= self.must_stay * 1.1 + 100] or [2 * self.must_stay]
        sizes = {int(min(allowed, key=lambda size: abs(np.log(size / (share * large))))) for share in shares}
        return sorted({min(size, self.limit) for size in (*sizes, self.limit)} if self.limit else sizes)


def grid_for(options: RunOptions, tokenizer: Tokenizer, profiled: Iterable[Conversation]) -> tuple[Grid, list[str]]:
    """The grid, and a line for each strategy that was left out. Axes that the user gives are never changed."""
    given = {name: axes or {} for name, axes in options.grid.items() if axes is not True and name != "auto"}
    if not options.grid.get("auto") or (options.strategy and options.strategies is None):
        return {**given}, []
    profile = Profile.of(profiled, tokenizer, options.context_limit)
    if not options.names_cells:
        return _without_misfits(_fitted(profile), profile, options)
    usual = _usual(profile)
    return {**usual, **{name: usual.get(name, {}) | axes for name, axes in given.items()}}, []


def _usual(profile: Profile) -> dict[str, Group]:
    """`grid=default`, with other budgets where its own are far too small to matter, or there is a limit to fit."""
    grid: dict[str, Group] = yaml.safe_load((CONF / "grid/default.yaml").read_text("utf-8"))
    if profile.limit or np.median(profile.prompts) > 25_000:
        for name in ("fifo", "stepped_fifo", "hybrid", "rir", "random", "llm_prompt"):
            shares = (0.25, 0.5, 0.75) if "max_tokens" in grid[name] else (0.5,)
            grid[name]["max_tokens"] = profile.budgets(*shares)
    return grid


def _fitted(profile: Profile) -> Grid:
    budgets = profile.budgets
    capped = {"max_tokens": budgets(0.8)[-1]} if profile.limit else {}
    batch = int(np.quantile(profile.prompts, 0.9)) // 5000 * 1000 or 500
    return {
        "working_set": {"aggressiveness": [0.0, 0.25, 0.5, 0.75, 1.0], **capped},
        "stepped_fifo": {"max_tokens": budgets(0.35, 0.55, 0.8)},
        "mask_tool_results": {"keep_last": [3, 10], "batch_tokens": [0, batch]},
        "fifo": {"max_tokens": budgets(0.07, 0.14, 0.3, 0.7)},
        "sliding_window": {"turns": [turns for turns in (2, 5, 10, 20, 40) if turns < profile.most_turns]},
        "top_k": [{"top_k": [1, 2, 3, 5, 10, 20]}, {"top_k": 10, "threshold": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]}],
        "rir": {"threshold": [0.1, 0.2, 0.3, 0.4, 0.5, 0.65], "max_tokens": budgets(0.5)[-1]},
        "hybrid": {"max_tokens": budgets(0.05, 0.12, 0.25)},
        "llm_prompt": {"max_turns": [1, 2, 3], "shortlist": 3, "excerpt": 200, "max_tokens": budgets(0.5)[-1]},
        "empty": {},
        "random": {"max_tokens": budgets(0.25)},
        "oracle": {},
    }


def _without_misfits(grid: Grid, profile: Profile, options: RunOptions) -> tuple[Grid, list[str]]:
    misfits: dict[str, list[str]] = {}  # by the reason
    if not profile.has_tools:
        misfits["the logs have no tool results"] = ["mask_tool_results"]
    if profile.requests > LONG_LOOP * profile.turns:
        reason = "they choose among turns, and the runs have few, each a long tool loop"
        misfits[reason] = ["sliding_window", "top_k", "rir", "hybrid", "llm_prompt"]
    is_an_agent = profile.tool_calls > MOSTLY_TOOL_CALLS * profile.requests and not profile.has_questions
    if is_an_agent and options.objective == "cost" and not profile.limit:
        reason = "they retrieve for a question, and most steps here are tool calls"
        misfits[reason] = ["top_k", "rir", "hybrid", "llm_prompt"]
    if profile.most_turns <= 2:
        misfits["no conversation has over two turns"] = ["sliding_window", "top_k", "llm_prompt"]
    if options.answerer["name"] == "none" and options.pruner["name"] == "local":
        misfits["answerer=none runs no language model"] = ["llm_prompt"]
    notes = []
    for reason, names in misfits.items():
        if gone := [name for name in names if grid.pop(name, None) is not None]:
            notes.append(f"Left out {', '.join(gone)}: {reason}. Name one in strategies= to run it.")
    return grid, notes
