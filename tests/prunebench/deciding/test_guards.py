import pytest

from tests.helpers import (
    agent_run,
    small_set,
    write_lines,
)

pytestmark = pytest.mark.usefixtures("command")


def own(function):
    return ["answerer=none", "strategy=custom", f"strategy.function=tests.own_functions.{function}"]


def test_losing_the_system_prompt_is_neither_recommended_nor_passed(command):
    small_set("many.jsonl", 60)
    ran = command("sweep", "data=many.jsonl", *own("without_system"), "out=run")
    assert "Use custom" not in ran.out
    assert "system prompt" in ran.out
    assert command("gate", "run=run").code == 3


def test_a_dearer_pruner_fails_against_a_baseline(command):
    write_lines("runs.jsonl", [agent_run(12)])
    gate = ["data=runs.jsonl", "baseline=baseline.json"]
    command("gate", *gate, *own("unchanged"), "update_baseline=true")
    ran = command("gate", *gate, *own("stamped"))
    assert ran.code == 3
    assert "the bill rises from 1.00×" in ran.out
    assert command("gate", *gate, *own("unchanged")).code == 0


def test_the_same_bill_as_the_baselines_is_shown_with_no_interval(command):
    write_lines("runs.jsonl", [agent_run(steps) for steps in (6, 12, 24)])
    gate = ["data=runs.jsonl", "baseline=baseline.json", *own("stamped")]
    command("gate", *gate, "update_baseline=true")
    last_cost_row = [line for line in command("gate", *gate).out.splitlines() if line.startswith("cost")][-1]
    assert last_cost_row.split()[3:5] == ["+0.0%", "PASS"]


def test_failing_on_requests_that_are_no_probes_is_no_pass(command, small):
    ran = command("gate", f"data={small}", *own("raises_on_requests"), "rule=point")
    assert ran.code == 4
    assert "not this one" in ran.out


def test_the_gate_heeds_the_context_limit(command, small):
    assert [
        command("gate", f"data={small}", *own("unchanged"), f"context_limit={limit}").code for limit in (50, 5000)
    ] == [3, 0]


def test_a_metric_that_the_confirming_part_lacks_is_not_confirmed(sweep):
    logs = [{"id": f"c{n}", "messages": agent_run(12, n, lines=60)} for n in range(30)]
    job = {"data": logs, "strategy": {"name": "mask_tool_results", "keep_last": 2}, "objective": "tokens"}
    job["tolerance"] = 0.1
    plain = sweep(**job)
    first = plain.manifest["choosing"]

    def rare(case):
        return 1.0 if f"c{case.full[1]['content'][13:-1]}" in first else None

    assert plain.recommendation.outcome == "recommend"
    assert sweep(**job, metrics=[rare]).recommendation.outcome == "cannot_tell"
