"""The promises that every strategy makes. A new strategy is picked up automatically."""

import copy
import subprocess
import sys

import numpy as np
import pytest
import yaml

from golden_datasets import load
from golden_datasets.random_histories import PROVIDERS, random_history
from prunebench.formats import read_history
from prunebench.formats.validity import blame, input_faults
from runners.engine.cells import expand
from runners.engine.options import RunOptions
from runners.shell import compose
from strategies import BudgetError, Request, explain, names, prune
from strategies.parts.base import strategy_class
from tests.helpers import CASES, public

OURS = [name for name in names() if not strategy_class(name).foreign and name != "oracle"]
TIGHT = {
    "sliding_window": {"turns": 2},
    "top_k": {"top_k": 1, "keep_recent": 0},
    "rir": {"keep_recent": 0, "keep_assistant": 0},
    "llm_prompt": {"max_turns": 2, "shortlist": 2},
    "mask_tool_results": {"keep_last": 0},
    "chain": {"steps": [{"name": "mask_tool_results", "keep_last": 1}, {"name": "sliding_window", "turns": 2}]},
    "summarize": {"trigger_tokens": 300, "keep_recent": 2, "summary_tokens": 12},
}
VARIANTS = [
    *((name, TIGHT.get(name, {})) for name in OURS),
    ("fifo", {"keep_protected": True}),
    ("top_k", {"granularity": "message", "order": "score"}),
    ("top_k", {"order": "score", "top_k": 2}),
]
EVERY = pytest.mark.parametrize(("name", "params"), VARIANTS, ids=lambda value: str(value))


def budgets(name, *sizes):
    return [{"max_tokens": size} for size in sizes] if "max_tokens" in strategy_class(name).model_fields else [{}]


def keeps_promises(log, name, params, models):
    before = copy.deepcopy(log)
    try:
        pruned = explain(log, name, models=models, **params)
    except BudgetError as error:
        assert error.required > error.budget == params["max_tokens"]
        return False
    history, output = pruned.history, prune(log, name, models=models, **params)
    assert log == before
    assert output == pruned.to_log()
    again = read_history(output, history.format.name).under(history.envelope.rules - {"bound_thinking"})
    assert {fault.rule for fault in input_faults(again)} <= {fault.rule for fault in input_faults(history)}
    assert not blame(pruned)[0]
    assert np.isin(np.flatnonzero(history.current), pruned.sources).all()
    assert next(m for m in pruned.messages if m.role != "system").role == "user" or history.messages[0].answers_server
    assert models.tokenizer.of_history(again) <= params.get("max_tokens", 1e9)
    if name != "empty" and (name != "fifo" or params.get("keep_protected")):
        assert np.isin(np.flatnonzero(history.has("protected")), pruned.sources).all()
    return True


@EVERY
def test_hard_histories(name, params, models):
    results = [
        keeps_promises(log, name, params | budget, models)
        for log in CASES.values()
        for budget in budgets(name, *((40, 600) if name == "llm_prompt" else (20, 40, 70, 120, 250, 600, 5000)))
    ]
    assert sum(results) >= len(CASES)


@EVERY
@pytest.mark.parametrize("provider", PROVIDERS)
def test_generated_histories(name, params, provider, models):
    results = [
        keeps_promises(random_history(seed, provider, 40), name, params | budget, models)
        for seed in range(2 if name == "llm_prompt" else 8)
        for budget in budgets(name, 60, 150, 400)
    ]
    assert sum(results) > len(results) / 3


@pytest.mark.parametrize("name", ["working_set", "fifo", "langchain_trim"])
def test_a_users_config_can_build_on_a_strategy(name, tmp_path):
    (tmp_path / "strategy").mkdir()
    (tmp_path / "strategy/ours.yaml").write_text(f"defaults: [{name}, _self_]\nmax_tokens: 900\n")
    command = [sys.executable, "-m", "runners.gate", "--config-dir", str(tmp_path), "strategy=ours", "--cfg", "job"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert yaml.safe_load(shown)["strategy"] == {"name": name, "max_tokens": 900}


@pytest.mark.parametrize("runs", [2, pytest.param(200, marks=pytest.mark.slow)])
def test_default_grid_is_valid_on_real_agent_logs(runs, models):
    options = RunOptions.of(compose("sweep", "grid=default"), "sweep")
    cells = expand(options, options.grid)
    strategies, checked = [strategy for cell, strategy in cells if cell.strategy not in ("oracle", "llm_prompt")], 0
    for conversation in load(public("tau-bench/gpt-4o-airline.json"), limit=runs):
        for probe in conversation.probes:
            history = conversation.history.at(probe.position)
            for strategy in strategies:
                try:
                    pruned = strategy.prune(Request(history, history.query, models))
                except BudgetError:
                    continue
                assert blame(pruned) == ([], [])
                checked += 1
    assert checked > 250 * runs


def outputs(case, name, models, sizes=range(30, 400, 10)):
    for budget in budgets(name, *sizes):
        try:
            yield explain(CASES[case], name, models=models, **TIGHT.get(name, {}), **budget)
        except BudgetError:
            continue


@pytest.mark.parametrize("name", [name for name in OURS if name not in ("fifo", "empty")])
def test_instructions_stay_in_their_order(name, models):
    wanted = [entry for entry in CASES["developer_prompts"] if entry["role"] in ("system", "developer")]
    found = [
        [m.raw for m in pruned.messages if m.role == "system"] for pruned in outputs("developer_prompts", name, models)
    ]
    assert found
    assert all(kept == wanted for kept in found)


def test_a_reused_call_id_does_not_pull_in_the_other_pair(models):
    results = [
        [r.text for m in pruned.messages for r in m.results] for pruned in outputs("reused_call_id", "fifo", models)
    ]
    assert ["35"] in results
    assert ["89"] not in results


@pytest.mark.parametrize("name", [name for name in OURS if budgets(name, 1) != [{}]])
def test_cases_that_state_a_budget(name, models):
    def run(case, budget):
        return prune(CASES[case], name, models=models, max_tokens=budget)

    turn = run("one_long_turn", 600)
    assert turn[-2:] == CASES["one_long_turn"][-2:]
    assert len(turn) < len(CASES["one_long_turn"])
    assert all(len(str(entry.get("tool_calls"))) < 500 for entry in run("huge_arguments", 500))
    if name != "fifo":
        with pytest.raises(BudgetError, match=r"takes \d+ tokens, but max_tokens is 40"):
            run("cannot_fit", 40)


@pytest.mark.parametrize("name", ["full", "fifo", "stepped_fifo", "hybrid", "sliding_window", "random", "summarize"])
def test_with_room_for_all_nothing_changes(name, models):
    assert prune(CASES["odd_content"], name, models=models) == CASES["odd_content"]


def test_an_image_counts_as_an_image(models):
    assert prune(CASES["inline_image"], "fifo", max_tokens=2000, models=models) == CASES["inline_image"]
    assert prune(CASES["inline_image"], "fifo", max_tokens=500, models=models) != CASES["inline_image"]


def test_the_rest_of_a_request_body_is_unchanged(models):
    body = CASES["anthropic_first_user"]
    pruned = prune(body, "sliding_window", turns=1, models=models)
    assert {**pruned, "messages": None} == {**body, "messages": None}
    assert len(pruned["messages"]) < len(body["messages"])


@EVERY
@pytest.mark.parametrize("rule", ["alternate", "bound_thinking"])
def test_under_a_further_rule(name, params, rule, models):
    slow = name in ("summarize", "llm_prompt")
    logs = [
        random_history(seed, provider, 40)
        for seed in range(1 if slow else 5)
        for provider in PROVIDERS[: 2 if slow else None]
    ]
    results = [
        keeps_promises(log, name, params | budget | {"rules": [rule]}, models)
        for log in [CASES["roles_alternate"], CASES["thinking_after_edit"], *logs]
        for budget in budgets(name, 70, 500)
    ]
    assert sum(results) > len(results) / 3
