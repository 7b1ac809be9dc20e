import json

import numpy as np
import pytest

from prunebench.formats import read_history
from prunebench.formats.validity import blame, input_faults
from prunebench.history.pruned import Pruned
from strategies import prune
from tests.helpers import CASES, assistant, public, read_lines, tool_round, user, write_lines


def test_tokens_cover_tools_images_and_other_scripts(models):
    def size(log):
        return models.tokenizer.of_history(read_history(log))

    assert size([user("Hello world")]) == 6
    assert size([user("안녕하세요")]) > 14
    assert size([user([{"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 9000}}])]) == 769
    assert size({"messages": [user("Hello world")], "tools": [{"name": "a", "description": "word " * 50}]}) > 56
    assert size([user("Hi"), *tool_round("a", {"text": "word " * 50}, "ok")]) > 60


@pytest.mark.parametrize(
    ("case", "drop", "rule"),
    [
        ("tool_pair", lambda m: m.calls, "orphaned_tool_result"),
        ("parallel_tools", lambda m: m.results, "unanswered_tool_call"),
        ("bedrock_converse", lambda m: m.text.startswith("Where is"), "first_not_user"),
        ("gemini_contents", lambda m: m.calls, "orphaned_tool_result"),
        ("ai_sdk_parts", lambda m: m.results, "unanswered_tool_call"),
        ("server_tool_split", lambda m: m.calls or m.results, "split_blocks"),
        ("compaction_block", lambda m: m.compaction, "lost_compaction"),
        ("chained_output", lambda m: m.results, "lost_chained_output"),
        ("anthropic_thinking_loop", lambda m: m.thinking is not None, "thinking_changed"),
        ("responses_reasoning", lambda m: m.binds_next, "missing_reasoning"),
        ("responses_reasoning", lambda m: m.calls or m.results, "lone_reasoning"),
    ],
)
def test_the_checker_names_the_broken_rule(case, drop, rule):
    history = read_history(CASES[case])
    order = np.array([index for index, message in enumerate(history.messages) if not drop(message)])
    assert not input_faults(history)
    assert rule in {fault.rule for fault in blame(Pruned(history, order, np.zeros(len(history))))[0]}


def test_a_fault_of_the_input_is_the_inputs(command):
    write_lines(
        "log.jsonl", [[user("Hi"), tool_round("a", {}, "ok")[1], assistant("Hello"), user("Bye"), assistant("Bye")]]
    )
    assert "the fault is the input's" in command("prune", "data=log.jsonl", "strategy=full").err
    assert command("sweep", "data=log.jsonl", "answerer=none", "strategy=full", "out=run").code == 0
    assert ["fault of the input" in case["unscored"]["valid"] for case in read_lines("run/cases.jsonl")] == [True, True]


@pytest.mark.parametrize(
    "path", ["tau-bench/gpt-4o-airline.json", "sharegpt/glaive_toolcall_en_demo.json", "sgd/dialogues_034.json"]
)
def test_public_logs_come_back_equal(path, command):
    printed = command("prune", f"data={public(path)}", "strategy=full").out
    assert [json.loads(line) for line in printed.split("\n") if line] == json.loads(public(path).read_text("utf-8"))


def test_requests_that_providers_accepted_are_valid_and_unchanged():
    paths = list(public("provider-requests").rglob("*.json"))
    assert paths
    for path in paths:
        body = json.loads(path.read_text("utf-8"))
        assert prune(body, "full") == body
        assert not input_faults(read_history(body))
