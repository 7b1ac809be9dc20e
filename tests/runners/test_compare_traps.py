"""What looks like a saving, and is none."""

from pathlib import Path

import pytest

import prunebench
from tests.helpers import assistant, user, write_lines

pytestmark = pytest.mark.usefixtures("command")


def table(costs, steps=40, **columns):
    return [{"id": f"t{n}", "cost": cost, "steps": steps + n % 3, **columns} for n, cost in enumerate(costs)]


COSTS = [1 + n % 7 for n in range(100)]


def test_conversations_that_end_early_are_no_saving():
    result = prunebench.compare(table(COSTS), table([cost / 5 for cost in COSTS], steps=5))
    assert result.verdict.name == "INCONCLUSIVE"
    assert "end early" in result.sentence


def test_a_cost_of_0_is_no_saving():
    result = prunebench.compare(table(COSTS), table([0] * 36 + COSTS[36:]))
    assert (result["cost_ratio"], result.verdict.name) == (1, "FAIL")


def test_the_page_says_which_side_is_pruned_and_what_became_of_success():
    halved = [cost / 2 for cost in COSTS]
    unmeasured = prunebench.compare(table(COSTS), table(halved))
    assert "Treated<small>pruned</small>" in unmeasured.page.read_text("utf-8")
    assert "harm is not ruled out" in unmeasured.sentence
    control = [row | {"success": n % 2} for n, row in enumerate(table(COSTS))]
    assert "success rose from 50.0% to 100.0%" in prunebench.compare(control, table(halved, success=1)).sentence


def test_the_names_of_files_pair_nothing():
    def side(folder, name, tasks, scale):
        Path(folder).mkdir()
        replies = [
            {"choices": [{"message": assistant("Done.")}], "usage": {"prompt_tokens": 2000 * scale * (n + 1)}}
            for n in tasks
        ]
        calls = [
            {"request": {"messages": [user(f"Task {n}")]}, "response": reply}
            for n, reply in zip(tasks, replies, strict=True)
        ]
        return write_lines(f"{folder}/{name}.jsonl", calls)

    control = side("control", "log", range(12), 2)
    same, other = (side(name, name, range(11, -1, -1), 1) for name in ("log", "renamed"))
    assert [prunebench.compare(control, treated)["cost_ratio"] for treated in (same, other)] == pytest.approx([0.5] * 2)


def test_a_point_beside_decimal_commas_groups_thousands():
    Path("a.csv").write_text("id;cost;steps\na;0,5;1.200\nb;0,75;900\n")
    assert prunebench.compare("a.csv", "a.csv")["steps"]["control"] == 1050


def test_a_misnamed_cost_column_is_named(command):
    Path("a.csv").write_text("id,cost_usd\na,0.5\n")
    assert "no column 'cost'; if 'cost_usd' is that" in command("compare", "control=a.csv", "treated=a.csv").err
