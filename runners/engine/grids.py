"""The default grid, fitted to the sizes of the user's own prompts."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import yaml

from prunebench.billing.sizes import Sizes
from prunebench.history.conversations import Conversation
from prunebench.history.tokens import Tokenizer
from runners.engine.cells import Grid
from runners.engine.options import Group, RunOptions
from runners.shell import CONF
from strategies import names
from strategies.parts.base import strategy_class
from strategies.parts.traffic import Traffic

CONVERSATIONS_PROFILED = 200
LARGE_PROMPTS = 25_000  # tokens, beside which the budgets of grid=default are too small to matter


def grid_for(options: RunOptions, tokenizer: Tokenizer, profiled: Iterable[Conversation]) -> tuple[Grid, list[str]]:
    """The grid, and a line for each reason to leave strategies out. Axes that the user gives are never changed."""
    given = {name: axes or {} for name, axes in options.grid.items() if axes is not True and name != "auto"}
    if not options.grid.get("auto") or (options.strategy and options.strategies is None):
        return {**given}, []
    traffic = Traffic(
        limit=options.context_limit,
        aims_at_cost=options.objective == "cost",
        runs_a_language_model=options.answerer["name"] != "none" or options.pruner["name"] != "local",
        has_questions=options.drafts_questions,
    )
    for conversation in profiled:
        _add(conversation, tokenizer, traffic)
    if not options.names_cells:
        return _as_declared(traffic)
    usual = _usual(traffic)
    return {**usual, **{name: usual.get(name, {}) | axes for name, axes in given.items()}}, []


def _as_declared(traffic: Traffic) -> tuple[Grid, list[str]]:
    grid: Grid = {}
    left_out: dict[str, list[str]] = defaultdict(list)  # by the reason
    for name in names():
        strategy = strategy_class(name)
        if reason := strategy.misfit(traffic):
            left_out[reason].append(name)
        elif axes := strategy.default_grid(traffic):
            grid[name] = axes
    notes = [f"Left out {', '.join(them)}: {why}. Name one in strategies= to run it." for why, them in left_out.items()]
    return grid, notes


def _usual(traffic: Traffic) -> dict[str, Group]:
    """`grid=default`, with other budgets where its own are far too small, or there is a limit to fit."""
    grid: dict[str, Group] = yaml.safe_load((CONF / "grid/default.yaml").read_text("utf-8"))
    if traffic.limit or np.median(traffic.prompts) > LARGE_PROMPTS:
        for name, axes in grid.items():
            if "max_tokens" in strategy_class(name).model_fields:
                axes["max_tokens"] = traffic.budgets(0.25, 0.5, 0.75) if "max_tokens" in axes else traffic.budgets(0.5)
    return grid


def _add(conversation: Conversation, tokenizer: Tokenizer, traffic: Traffic) -> None:
    history = conversation.history
    sizes, envelope = tokenizer.of_messages(history), tokenizer.of_envelope(history)
    envelope += Sizes(conversation, sizes, envelope).unlogged_in_our_tokens
    positions = [step.position for step in conversation.steps] + [probe.position for probe in conversation.probes]
    last = np.array(positions, dtype=np.int64) - 1
    traffic.prompts += (envelope + np.cumsum(sizes))[last].tolist()
    running = np.add.reduceat(sizes, history.unit_starts)[history.unit_of] * history.has("tool")
    query = sizes[history.turn_starts][history.turn_of]
    least = envelope + np.cumsum(sizes * history.has("protected")) + query + running
    could_fit = least[last][least[last] <= (traffic.limit or np.inf)]
    traffic.must_stay = max(traffic.must_stay, int(could_fit.max(initial=0)))
    traffic.turns += int(history.has("user").sum())
    traffic.most_turns = max(traffic.most_turns, int(history.has("user").sum()))
    traffic.requests += len(conversation.steps)
    traffic.tool_calls += int(np.add.reduceat(history.has("calls"), history.unit_starts).astype(bool).sum())
    traffic.has_questions |= any(probe.question is not None for probe in conversation.probes)
    traffic.has_tools |= bool(history.has("tool").any())
