"""The line that a team pastes sends, on every request of the log, the very history that the sweep scored."""

from dataclasses import replace

import pytest

from benchmarks.scripted_server import completion
from prunebench.formats import read_history
from reports.analysis import Analysis
from reports.recommendation import Recommendation
from strategies import BudgetError, explain, names, prune
from strategies.parts.base import strategy_class
from tests.helpers import CHAT, agent_run, exchanges
from tests.transcripts import at

BUDGET = 1100
PARAMS = {
    "chain": {"steps": [{"name": "mask_tool_results", "keep_last": 1}, {"name": "fifo", "max_tokens": BUDGET}]},
    "custom": {"function": "tests.own_functions.without_system"},
    "working_set": {"aggressiveness": 1},
    "top_k": {"top_k": 1},
    "sliding_window": {"turns": 2},
    "llm_prompt": {"max_turns": 1, "shortlist": 1},
    "summarize": {"trigger_tokens": 1200, "summary_tokens": 16},
    "langchain_clear": {"trigger": 900},
    "anthropic_clear": {"trigger": 900},
    "langchain_summarize": {"trigger_tokens": 5000},
}
STRATEGIES = [name for name in names() if name not in ("oracle", "full", "llmlingua2")]
UNLOGGED = {"role": "system", "content": " ".join(["rule"] * 596)}  # 600 tokens


def conversation():
    """A chat, a pause, and a tool loop whose last result is too large for the budget."""
    loop = agent_run(5, lines=24)[1:]
    loop[-2]["content"] += "\nand on it goes" * 400
    return [
        message | {"timestamp": at(number * 20 + 4000 * (number > 9))}
        for number, message in enumerate([*exchanges(CHAT[:3]), *loop])
    ]


def as_a_gateway_logs_it(log, models):
    """With usage that shows a system prompt which the log leaves out."""
    calls = []
    for at_reply, reply in enumerate(log):
        if reply["role"] == "assistant":
            tokens = explain([UNLOGGED, *log[:at_reply]], "full", models=models).tokens(models.tokenizer)
            response = {"choices": [{"message": reply}], "usage": {"prompt_tokens": tokens, "completion_tokens": 9}}
            calls.append({"request": {"messages": log[:at_reply]}, "response": response})
    return calls


def said(messages):
    entries = messages["messages"] if isinstance(messages, dict) else messages
    return [message.content for message in read_history(entries).messages] if entries else []


@pytest.mark.parametrize(
    ("terms", "has_unlogged_prompt"),
    [
        ({}, False),
        ({"times": True, "clip": True, "prices": "anthropic_hour"}, False),
        ({"clip": True, "rules": ["alternate", "bound_thinking"]}, True),
    ],
    ids=["plain", "times and clip", "unlogged prompt, clip and rules"],
)
def test_the_pasted_line_sends_what_was_scored(terms, has_unlogged_prompt, sweep, models, server):
    log, scored = conversation(), {}

    def seen(case):
        scored[case.cell, len(case.full)] = said(case.pruned)

    cells = [{"name": name, **PARAMS.get(name, {})} for name in STRATEGIES]
    cells = [
        cell | {"max_tokens": BUDGET} if "max_tokens" in strategy_class(cell["name"]).model_fields else cell
        for cell in cells
    ]
    data = as_a_gateway_logs_it(log, models) if has_unlogged_prompt else [log]
    server.script = lambda request: completion(f"They said {len(str(request['messages']))} characters.")
    summariser = {"name": "endpoint", "base_url": server.url, "model": "scripted"}
    run = sweep(data=data, strategies=cells, grid={}, metrics=[seen], summariser=summariser, **terms)
    pruned_by, analysis = set(), Analysis.read(run.path)
    for record in analysis.advice.records:
        analysis.advice = replace(analysis.advice, subject=record)
        cell, line = record.cell, Recommendation(analysis)._python
        for position in (index for index, message in enumerate(log) if message["role"] == "assistant"):
            request = {"messages": log[:position]} | ({"system": UNLOGGED["content"]} if has_unlogged_prompt else {})
            production = {"prune": prune, "messages": request if has_unlogged_prompt else log[:position]}
            try:
                exec(line, production)
            except BudgetError:
                assert (cell.label, position) not in scored
                continue
            assert said(production["messages"]) == scored[cell.label, position], (line, position)
            pruned_by |= {cell.strategy} if said(production["messages"]) != said(log[:position]) else set()
    assert pruned_by >= {"fifo", "stepped_fifo", "top_k", "rir", "hybrid", "llm_prompt", "working_set", "chain"}
