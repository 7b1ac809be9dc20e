import json
import random

import pytest

from benchmarks.scripted_server import completion
from tests.helpers import assistant, means, tool_round, user


def runs(count):
    rounds = [message for n in range(4) for message in tool_round(f"c{n}", {"id": n}, f"Nothing in place {n}. " * 5)]
    return [
        [user(f"Task {n}"), *tool_round("a", {}, "The file is src/app.py. " * 5), *rounds, assistant("Done.")]
        for n in range(count)
    ]


def reads(path):
    arguments = json.dumps({"path": path, "description": f"Have a look {random.random()}"})
    return completion(
        None,
        "tool_calls",
        tool_calls=[{"id": "1", "type": "function", "function": {"name": "look_up", "arguments": arguments}}],
    )


@pytest.fixture
def acting(sweep, server, tmp_path):
    return lambda **settings: sweep(
        answerer="actions", endpoint={"base_url": server.url, "model": "scripted"}, cache=tmp_path / "calls", **settings
    )


def test_same_action_falls_when_a_needed_path_is_dropped(acting, server, capsys):
    server.script = lambda request: reads("src/app.py" if "src/app.py" in str(request["messages"]) else "unknown")
    job = {"data": runs(1), "grid": {"mask_tool_results": {"keep_last": [2, 9]}}}
    acting(**job, dry_run=True)
    assert "about 9 calls" in capsys.readouterr().out
    assert not server.requests
    run = acting(**job)
    assert means(run, "full", "same_action") == [1]
    assert means(run, "mask_tool_results", "same_action") == [0.5, 1]
    assert len(server.requests) == 9
    assert "1 log had no tool definitions, so these were inferred" in run.report.read_text("utf-8")
    assert server.requests[0]["tools"][0]["function"]["parameters"]["properties"] == {"id": {"type": "number"}}
    assert [len(request["messages"]) for request in server.requests] == [7, 7, 9, 9, 11, 11, 7, 9, 11]


def test_a_noisy_model_does_not_fail_a_harmless_pruner(acting, server):
    import prunebench

    draw = random.Random(0)
    server.script = lambda request: reads(draw.choice(["a.py", "a.py", "b.py"]))
    run = acting(data=runs(25), strategy={"name": "mask_tool_results", "keep_last": 2})
    assert means(run, "full", "self_agreement")[0] < 0.75
    assert means(run, "mask_tool_results", "same_action")[0] > 0.9
    assert prunebench.gate(run=run).verdict.name != "FAIL"


def test_a_model_that_calls_no_tool_passes_no_pruner(acting, server):
    server.script = lambda request: completion("I cannot look that up.")
    run = acting(data=runs(1), strategy={"name": "mask_tool_results", "keep_last": 2})
    assert means(run, "mask_tool_results", "same_action", "n_unscored") == [3]
