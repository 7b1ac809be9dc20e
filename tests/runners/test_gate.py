import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from runners.gate import assert_gate
from tests.helpers import assistant, tool_round, user, write_lines


@pytest.fixture
def job(small):
    return [f"data={small}", "answerer=none"]


def test_exit_codes(command, job):
    assert command("gate", *job, "strategy=full").code == 0
    assert command("gate", *job, "strategy=empty").code == 3
    assert command("gate", *job, "strategy=full", "limit=2").code == 4
    assert command("gate", "data=missing.jsonl", "strategy=full").code == 1


def test_it_says_why_and_writes_three_files(command, job):
    ran = command("gate", *job, "strategy=sliding_window", "strategy.turns=6", "out=run")
    assert ran.code == 3
    assert "Decided by evidence_recall, which moves -50.0%" in ran.out
    assert "c0/p0" in ran.out
    result = json.loads(Path("run/gate.json").read_text())
    assert (result["verdict"], result["comparisons"][0]["metrics"][0]["drift"]) == ("FAIL", -0.5)
    assert ElementTree.parse("run/gate.xml").find(".//testcase[@name='evidence_recall']/failure") is not None
    assert "| evidence_recall | 1.000 | 0.500 |" in Path("run/gate.md").read_text("utf-8")


def test_a_finished_run_is_gated_with_a_tolerance_for_each_metric(command, job):
    command("sweep", *job, "strategies=[sliding_window]", "grid.sliding_window.turns=[6,9]", "out=run")
    gate = ["run=run", "strategy=sliding_window"]
    assert command("gate", *gate, "strategy.turns=9").code == 0
    assert command("gate", *gate, "strategy.turns=6").code == 3
    assert command("gate", *gate, "strategy.turns=6", "tolerance={evidence_recall:0.6}", "rule=point").code == 0
    assert "must name one cell" in command("gate", *gate).err


def test_a_baseline(command, job):
    gate = [*job, "strategy=sliding_window", "baseline=baseline.json"]
    assert "update_baseline=true" in command("gate", *gate).err
    assert command("gate", *gate, "strategy.turns=6", "update_baseline=true").code == 0
    assert [command("gate", *gate, f"strategy.turns={turns}").code for turns in (6, 9, 2)] == [0, 0, 3]
    assert command("gate", *gate, "strategy.turns=6", "against=both").code == 3
    for change, named in (("limit=5", "the data was 6 conversations"), ("answerer=local", "the answerer was none")):
        refused = command("gate", *gate, change)
        assert refused.code == 1
        assert named in refused.err


def test_an_invalid_history_fails(command):
    write_lines(
        "log.jsonl", [[user("Go."), *tool_round("a", {}, "ok"), assistant("Done."), user("More."), assistant("No.")]]
    )
    ran = command(
        "gate", "data=log.jsonl", "answerer=none", "strategy=custom", "strategy.function=tests.own_functions.last_three"
    )
    assert ran.code == 3
    assert "Decided by valid" in ran.out


def test_the_assertion_for_pytest(command, job, cache):
    assert_gate(*job, "strategy=full", f"cache={cache}")
    with pytest.raises(AssertionError, match="FAIL"):
        assert_gate(*job, "strategy=empty", f"cache={cache}")
