import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

import prunebench
from runners.gate import assert_gate
from tests.helpers import agent_run, assistant, tool_round, user, write_lines


@pytest.fixture
def job(small):
    return [f"data={small}", "answerer=none"]


def test_exit_codes(command, job):
    assert command("gate", *job, "strategy=full").code == 0
    assert command("gate", *job, "strategy=empty").code == 3
    assert command("gate", *job, "strategy=top_k", "objective=tokens", "limit=2").code == 4
    assert command("gate", "data=missing.jsonl", "strategy=full").code == 1


def test_it_says_why_and_writes_three_files(command, job):
    ran = command("gate", *job, "strategy=sliding_window", "strategy.turns=6", "out=run")
    assert ran.code == 3
    assert "It loses 50% of the facts that the questions need, and you allow 5%." in ran.said
    assert "c0/p0; evidence_recall 1.00 → 0.00" in Path("run/gate.md").read_text("utf-8")
    result = json.loads(Path("run/gate.json").read_text())
    assert (result["verdict"], result["metric"]) == ("FAIL", "evidence_recall")
    assert result["comparisons"][0]["metrics"][0]["drift"] == -0.5
    assert ElementTree.parse("run/gate.xml").find(".//testcase[@name='evidence_recall']/failure") is not None
    assert re.search(r"\| evidence_recall +\| 1.000 \| 0.500 \|", Path("run/gate.md").read_text("utf-8"))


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
    with_less_data = command("gate", *gate, "strategy.turns=2", "limit=5")
    assert with_less_data.code == 3
    assert "Removed since the baseline (2): c5/p0 c5/p1" in with_less_data.said
    refused = command("gate", *gate, "answerer=local")
    assert refused.code == 1
    assert "the answerer was none" in refused.err


def test_an_invalid_history_fails(command):
    write_lines(
        "log.jsonl", [[user("Go."), *tool_round("a", {}, "ok"), assistant("Done."), user("More."), assistant("No.")]]
    )
    ran = command(
        "gate", "data=log.jsonl", "answerer=none", "strategy=custom", "strategy.function=tests.own_functions.last_three"
    )
    assert ran.code == 3
    assert "The provider would reject 1 of its histories." in ran.said


def test_the_assertion_for_pytest(command, job, cache):
    assert_gate(*job, "strategy=full", f"cache={cache}")
    with pytest.raises(AssertionError, match="FAIL"):
        assert_gate(*job, "strategy=empty", f"cache={cache}")


def test_a_finished_run_is_gated_under_other_prices_and_another_objective(command, sweep):
    run = f"run={sweep(data=[agent_run(12, seed) for seed in range(30)], strategy='mask_tool_results').path}"
    assert command("gate", run).said.startswith("FAIL: This setting costs more.")
    assert command("gate", run, "objective=tokens").code == 0
    assert command("gate", run, "prices=no_cache", "out=gate").code == 0
    assert "without prompt caching" in json.loads(Path("gate/gate.json").read_text())["prices"]


@pytest.mark.parametrize("option", ["limit=2", "answerer=endpoint", "strategies=[fifo]"])
def test_an_option_that_a_finished_run_cannot_honour_is_an_error(option, command, job):
    command("sweep", *job, "strategy=full", "out=run")
    ran = command("gate", "run=run", option)
    assert ran.code == 1
    assert option.partition("=")[0] in ran.err


def test_the_search_and_the_gate_answer_with_the_same_models(command, small):
    job = [f"data={small}", "limit=1", "probes=1", "strategy=empty"]
    command("sweep", *job, "search=staged", "out=searched")
    command("gate", *job, "out=gated")
    searched, gated = (json.loads(Path(name, "manifest.json").read_text())["models"] for name in ("searched", "gated"))
    assert searched == gated


def test_a_baseline_from_a_sweep_holds_for_a_gate_with_the_local_reader(command, small):
    job = [f"data={small}", "limit=1", "probes=1", "strategy=fifo"]
    command("sweep", *job, "out=swept")
    command("gate", "run=swept", "baseline=swept.json", "update_baseline=true")
    assert command("gate", *job, "baseline=swept.json").code == 0


def test_no_file_holds_a_key_and_with_include_text_off_none_holds_any_text(cache, command):
    key = "sk-ant-api03-" + "FAKE0123456789" * 3

    def quoting(messages):
        if len(messages) == 6:
            raise ValueError(messages[1]["content"])
        return messages[:2] + messages[2:][-2:]

    log = agent_run(6, lines=3)
    log[1]["content"] += f" CANARY ANTHROPIC_API_KEY={key}"
    for include_text, secret in ((True, key[:25]), (False, "CANARY")):
        out = Path(str(include_text))
        prunebench.gate(data=[log], strategy=quoting, answerer="none", cache=cache, out=out, include_text=include_text)
        holders = {file.name for file in out.rglob("*") if file.is_file() and secret.encode() in file.read_bytes()}
        assert holders == ({"conversations.jsonl", "cases.jsonl"} if include_text else set())
