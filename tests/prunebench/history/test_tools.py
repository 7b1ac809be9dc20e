import json

import pytest

from prunebench.history import tools
from prunebench.history.messages import ToolCall
from prunebench.scoring.metrics.actions import action_of
from strategies import prune
from tests.helpers import agent_run, assistant


@pytest.mark.parametrize(
    ("name", "arguments", "edits"),
    [
        ("str_replace_editor", {"command": "view", "path": "a.py"}, False),
        ("str_replace_editor", {"command": "str_replace", "path": "a.py"}, True),
        ("get_credit_limit", {}, False),
        ("dispatch_status", {}, False),
        ("MultiEdit", {}, True),
        ("apply_patch", {}, True),
    ],
)
def test_what_is_an_edit(name, arguments, edits):
    assert tools.edits(ToolCall("", name, json.dumps(arguments))) == edits


def test_instructions_that_an_editor_showed_stay():
    function = {"name": "str_replace_editor", "arguments": '{"command": "view", "path": "AGENTS.md"}'}
    rules = {"role": "tool", "tool_call_id": "a", "content": "Run the tests before each commit.\n" * 100}
    log = agent_run(30)
    log[2:2] = [assistant(None, tool_calls=[{"id": "a", "type": "function", "function": function}]), rules]
    pruned = prune(log[:-1], "working_set", aggressiveness=1)
    assert "Cleared" in str(pruned)
    assert rules in pruned


def test_calls_on_different_comments_are_different_actions():
    assert action_of('delete({"comment_id": 1})') != action_of('delete({"comment_id": 2})')
    assert action_of('close({"id": 1, "comment": "a"})') == action_of('close({"id": 1, "comment": "b"})')
