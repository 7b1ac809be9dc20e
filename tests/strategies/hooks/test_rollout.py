"""The holdout, the shadow and the log of every hook."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

import prunebench
from golden_datasets.readers.usage import recorded
from strategies.hooks.litellm import Pruning as LiteLLMPruning
from tests.helpers import ROOT, agent_run, read_lines, user
from tests.strategies.hooks import frameworks
from tests.strategies.hooks.frameworks import LOOPS
from tests.strategies.hooks.providers import Provider
from tests.strategies.hooks.sides import sides

pytestmark = pytest.mark.usefixtures("command")
MASK = {"keep_last": 1}


def logged(count):
    """LiteLLM reports the usage from another thread."""
    for _ in range(200):
        if Path("log.jsonl").exists() and len(lines := read_lines("log.jsonl")) >= count:
            return sorted(lines, key=lambda line: line["time"])
        time.sleep(0.02)
    return []


@pytest.mark.parametrize(
    ("rollout", "side", "whole_results"),
    [({}, "treated", 1), ({"holdout": 1}, "control", 3), ({"shadow": True}, "shadow", 3)],
)
@pytest.mark.parametrize("loop", LOOPS)
def test_each_request_is_logged_with_the_providers_usage(loop, rollout, side, whole_results):
    with Provider(steps=3) as claude:
        loop(claude.url, False, "mask_tool_results", MASK | rollout | {"log": "log.jsonl"}, task="A secret task.")
    lines = logged(4)
    usages = [recorded(line["usage"]) for line in lines]
    assert json.dumps(claude.requests[-1]).count("line 249") == whole_results
    assert [line["side"] for line in lines] == [side] * 4
    assert len({line["conversation"] for line in lines}) == 1
    assert [(u.plain, u.read, u.written, u.output) for u in usages] == [
        (u["plain"], u["read"], u["written"], u["output"]) for u in claude.usages
    ]
    assert (lines[-1]["tokens_sent"] < lines[-1]["tokens"]) == (side == "treated")
    assert side == "control" or lines[-1]["tokens_pruned"] < lines[-1]["tokens"] / 2
    assert not [word for word in ("secret", "dull", "src/") if word in Path("log.jsonl").read_text()]


def test_the_holdout_is_the_same_in_every_process():
    script = f"from {sides.__module__} import sides; print(sides(200, holdout=0.3))"
    ran = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True)
    assert ran.stdout.strip() == str(sides(200, holdout=0.3))
    assert 40 < ran.stdout.count("control") < 80


def test_a_session_keeps_its_side_through_a_compaction():
    from strategies.hooks.litellm import Pruning

    pruning = Pruning("mask_tool_results", holdout=0.5, **MASK)
    pruned = []
    for session in range(20):
        metadata = {"user_id": json.dumps({"session_id": f"{session:036}"})}
        logs = [agent_run(3, seed)[:-1] for seed in range(4)]
        pruned.append({pruning({"messages": log, "metadata": metadata})["messages"] != log for log in logs})
    assert {frozenset(each) for each in pruned} == {frozenset([True]), frozenset([False])}


def test_a_held_out_conversation_gets_its_cache_markers_too():
    hook = LiteLLMPruning("working_set", breakpoints=True, holdout=1)
    assert "cache_control" in str(hook({"model": "claude-sonnet-5-5", "messages": [user("Hi")]}))


def test_a_log_that_cannot_be_written_fails_no_request(caplog):
    Path("taken").mkdir()
    with Provider(steps=3) as claude:
        frameworks.langchain(claude.url, False, "mask_tool_results", MASK | {"log": "taken"})
    assert len(claude.requests) == 4
    assert caplog.text.count("cannot write its log") == 1


def test_processes_share_a_log():
    script = """
from strategies.hooks.hook import Call, Hook
hook = Hook("full", log="log.jsonl")
for number in range(300):
    call = Call(None, usage={"input_tokens": 9})
    hook.serve(call, {"messages": [{"role": "user", "content": str(number)}]}, "messages", None)
    hook.record(call)
"""
    writers = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0] * 3
    assert len(read_lines("log.jsonl")) == 900


def test_compare_finds_the_saving_that_the_provider_billed():
    settings = {"aggressiveness": 1, "breakpoints": True, "holdout": 0.5, "log": "log.jsonl"}
    bills = {True: [], False: []}
    for task in range(12):
        with Provider(steps=24) as claude:
            frameworks.litellm(claude.url, False, "working_set", settings, task=f"Task {task}.")
        bill = sum(u["plain"] + 0.1 * u["read"] + 2 * u["written"] + 5 * u["output"] for u in claude.usages)
        bills["Cleared" in str(claude.requests[-1])].append(bill)
    assert len(logged(12 * 25)) == 12 * 25
    found = prunebench.compare(data="log.jsonl", prices={"preset": "anthropic"})
    assert found["cost_ratio"] == pytest.approx(bills[True][0] / bills[False][0], rel=0.01)
    assert (found["n_treated"], found["randomised"], found["steps_ratio"]) == (len(bills[True]), True, pytest.approx(1))
    assert found.passed
