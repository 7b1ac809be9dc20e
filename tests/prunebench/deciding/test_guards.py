from pathlib import Path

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
    assert ran.said.startswith("Do not prune.")
    assert "system prompt" in ran.said
    assert command("gate", "run=run").code == 3


def test_a_dearer_pruner_fails_against_a_baseline(command):
    write_lines("runs.jsonl", [agent_run(12)])
    gate = ["data=runs.jsonl", "baseline=baseline.json"]
    command("gate", *gate, *own("unchanged"), "update_baseline=true")
    ran = command("gate", *gate, *own("stamped"))
    assert ran.code == 3
    assert "This change costs more. (1 run, 13 steps) The bill rises by 264%." in ran.said
    assert command("gate", *gate, *own("unchanged")).code == 0


def test_the_same_bill_as_the_baselines_is_shown_with_no_interval(command):
    write_lines("runs.jsonl", [agent_run(steps) for steps in (6, 12, 24)])
    gate = ["data=runs.jsonl", "baseline=baseline.json", *own("stamped")]
    command("gate", *gate, "update_baseline=true")
    command("gate", *gate, "out=run")
    last_cost_row = [line for line in Path("run/gate.md").read_text("utf-8").splitlines() if "| cost " in line][-1]
    assert last_cost_row.split(" | ")[3:5] == ["+0.0%", "PASS"]


def test_failing_on_requests_that_are_no_probes_fails(command, small):
    ran = command("gate", f"data={small}", *own("raises_on_requests"), "rule=point")
    assert ran.code == 3
    assert "not this one" in ran.said


def test_the_gate_heeds_the_context_limit(command, small):
    assert [
        command("gate", f"data={small}", *own("unchanged"), f"context_limit={limit}").code for limit in (50, 5000)
    ] == [3, 0]
