"""`compare`: the verdict on two sides, from logs, tables or a hook's log."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import prunebench
from prunebench.deciding.experiment import Experiment
from prunebench.deciding.rule import deciding
from prunebench.deciding.sides import Side, Totals
from tests.helpers import agent_run, write_lines
from tests.transcripts import claude_session

pytestmark = pytest.mark.usefixtures("command")


def table(name, count=200, scale=1.0, lost=0, first_id=0):
    """Half of the tasks succeed, less the first `lost` of those."""
    costs = np.random.default_rng(first_id).lognormal(0, 0.5, count) * scale
    success = [int(number % 2 == 0 and number >= 2 * lost) for number in range(count)]
    rows = {"id": range(first_id, first_id + count), "cost": costs, "steps": 10, "success": success}
    pd.DataFrame(rows).to_csv(name, index=False)
    return name


@pytest.mark.parametrize(
    ("treated", "code", "reason"),
    [
        ({"scale": 0.5}, 0, "the saving is shown"),
        ({"scale": 0.5, "lost": 30}, 3, "success falls by more than 5%"),
        ({"scale": 0.5, "lost": 5}, 4, "more tasks would tell"),
        ({"scale": 1.3}, 3, "it costs more"),
        ({}, 3, "it saves nothing"),
        ({"scale": 0.5, "count": 3}, 4, "too few"),
    ],
)
def test_the_verdict_and_its_exit_code(treated, code, reason, command):
    ran = command("compare", f"control={table('a.csv')}", f"treated={table('b.csv', **treated)}")
    assert ran.code == code
    assert reason in ran.said


def test_the_json_the_csv_and_the_page_agree(command):
    sides = f"control={table('a.csv')}", f"treated={table('b.csv', scale=0.5, lost=30)}"
    found = json.loads(command("compare", *sides, "json=true", "out=out").out)
    figures = [
        found[name] for name in ("cost_ratio", "cost_ratio_low", "cost_ratio_high", "steps_ratio", "success_drift")
    ]
    assert figures == pytest.approx([0.5, 0.5, 0.5, 1, -0.3])
    assert (found["verdict"], found["paired"]) == ("FAIL", True)
    assert pd.read_csv("out/compare.csv").ratio.tolist() == pytest.approx([0.5, 1, 0.7])
    changes = re.findall(r'<td data-title="Change">(\S+?)[ <]', Path("out/compare.html").read_text("utf-8"))
    assert changes == ["-50.0%", "+0.0%", "-30.0%"]


def test_other_ids_are_not_paired_and_a_clean_sheet_of_ten_proves_no_success():
    sides = [pd.DataFrame({"id": range(n, n + 10), "cost": cost, "success": 1}) for n, cost in ((0, 2), (10, 1))]
    found = prunebench.compare(*sides)
    assert (found["verdict"], found["paired"]) == ("INCONCLUSIVE", False)
    assert "not assigned at random" in found.sentence


@pytest.mark.parametrize(
    "text",
    [
        "Results\n\nID;Cost;Success\na;1,50;TRUE\n\nb;0,50;false\n",
        '\ufeffinstance_id\tcost\tsuccess\r\na\t$1.50\tyes\r\nb\t"0.5"\t0\r\n',
    ],
)
def test_a_table_as_people_save_it(text):
    Path("saved.csv").write_text(text, "utf-8")
    found = prunebench.compare("saved.csv", [{"id": "a", "cost": 1}, {"id": "b", "cost": 0.5}])
    assert found["cost"] == {"control": 1, "treated": 0.75}


@pytest.mark.parametrize(
    ("row", "cause"),
    [("a,,1", "'cost' is empty"), ("a,-1,1", "from 0 up"), ("a,1,2", "0 or 1"), ('a,"1,500",1', "two readings")],
)
def test_a_bad_cell_is_named(row, cause, command):
    Path("bad.csv").write_text(f"id,cost,success\n{row}\n")
    ran = command("compare", "control=bad.csv", "treated=bad.csv")
    assert ran.code == 1
    assert "line 2" in ran.err
    assert cause in ran.err


def folder(name, day, **shape):
    Path(name).mkdir()
    for number in range(6):
        write_lines(f"{name}/{number}.jsonl", claude_session(f"{name}{number}", day=day, **shape))
    return name


def test_logs_give_cost_steps_rereads_and_failed_calls(sweep):
    before = folder("before", 1, steps=4, files=2, failing=1)
    after = folder("after", 2, steps=8, files=2, failing=3)
    found = prunebench.compare(before, after, run=sweep(data=[agent_run(8)], strategy="mask_tool_results"))
    assert found["cost"]["treated"] * 6 == pytest.approx(prunebench.describe(after)["recorded_cost"])
    assert [found[f"{name}_ratio"] for name in ("steps", "rereads", "failed_calls")] == pytest.approx([2, 3, 3])
    assert "one is before the other" in found["notes"][0]
    assert f"the sweep predicted {found['predicted_cost_ratio']:.0%}" in found.sentence


def test_successes_come_from_a_benchmarks_report():
    for name, solved in (("a", 4), ("b", 1)):
        folder(name, 1)
        Path(f"{name}.json").write_text(json.dumps({"resolved_ids": [f"{name}{number}" for number in range(solved)]}))
    found = prunebench.compare("a", "b", control_success="a.json", treated_success="b.json")
    assert found["success_drift"] == pytest.approx(-0.75)


def test_logs_with_no_usage_are_refused(command):
    write_lines("log.jsonl", [agent_run(3)])
    assert "records no usage" in command("compare", "control=log.jsonl", "treated=log.jsonl").err


def test_a_shadows_log_gives_no_saving(command):
    line = {"prunebench_log": 1, "time": 1, "conversation": "a", "side": "shadow", "holdout": 0, "setting": "fifo"}
    write_lines("log.jsonl", [line | {"tokens": 100, "tokens_pruned": 40}, "torn"])
    ran = command("compare", "data=log.jsonl")
    assert ran.code == 4
    assert "would have sent 40% of the tokens" in ran.said


def side(draw, first_id, count, cost_a_turn=1.0, more_turns=1.0):
    turns = np.ceil(draw.lognormal(1, 0.9, count) * more_turns)
    costs = turns * draw.lognormal(0, 0.8, count) * cost_a_turn
    return Side("", [Totals(str(first_id + n), costs[n], user_turns=turns[n]) for n in range(count)])


def share_passing(count, **treated):
    draw = np.random.default_rng(count)
    experiments = (Experiment(side(draw, 0, count), side(draw, count, count, **treated), 0.05) for _ in range(300))
    return np.mean([deciding(experiment.findings).verdict.name == "PASS" for experiment in experiments])


@pytest.mark.parametrize("count", [6, 25, 100])
def test_a_saving_is_seldom_claimed_where_there_is_none(count):
    assert share_passing(count) <= 0.06


def test_a_true_saving_is_found():
    assert share_passing(200, cost_a_turn=0.6) > 0.8


def test_cheaper_turns_are_no_saving_where_users_must_ask_twice():
    assert share_passing(200, cost_a_turn=0.6, more_turns=2) <= 0.06


def test_a_spreadsheets_total_is_no_task(tmp_path):
    for name, scale in (("control", 2), ("treated", 1)):
        rows = [f"t{task},{scale * (1 + task)}" for task in range(6)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["id,cost", *rows, f"Total,{scale * 21}"]))
    result = prunebench.compare(tmp_path / "control.csv", tmp_path / "treated.csv", out=tmp_path / "out")
    assert result["n_control"] == 6
