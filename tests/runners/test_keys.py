"""A key among the settings reaches the code that needs it, and no file."""

from pathlib import Path

import pytest

import prunebench
from benchmarks.scripted_server import completion
from strategies.hooks.hook import Hook

pytestmark = pytest.mark.usefixtures("command")
KEY = "madeUp1For2This3Test4"


def last(messages, count=4, **others):
    assert KEY in str(others) or "sort_key" in others
    return messages[-count:]


def quotes_its_key(messages, api_key):
    if len(messages) > 4:
        raise ValueError(f"{api_key} was refused")
    return messages


def files_with_the_key():
    return [path for path in Path().rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    "arguments",
    [
        {"api_key": KEY},
        {"cohere_key": KEY},
        {"client": {"headers": {"Authorization": f"Bearer {KEY}"}}},
        {"credentials": {"second": KEY}},
        {"store": f"postgres://me:{KEY}@db/chats"},
        {"unnamed": f"sk-{KEY}"},
    ],
)
def test_a_key_among_a_functions_arguments(arguments, small, sweep):
    run = sweep(data=small, limit=2, strategies=[{"name": last, **arguments}], out="run")
    assert not run.summary.n_unscored.any()
    assert "[hidden]" in Path("run/summary.csv").read_text("utf-8")
    assert not files_with_the_key()
    assert KEY not in Hook(last, **arguments).pruner.setting.label


def test_a_key_that_a_function_quotes_in_its_error(small, command):
    function = f"strategy.function={__name__}.quotes_its_key"
    ran = command(
        "gate", f"data={small}", "answerer=none", "strategy=custom", function, f"strategy.kwargs.api_key={KEY}"
    )
    assert "[hidden] was refused" in ran.out + ran.err
    assert not files_with_the_key()


def test_a_key_deep_in_extra_body(small, command, at_server, server):
    server.script = lambda request: completion(f"I was given {KEY}.")
    job = ["answerer=none", "summariser=endpoint", "strategy=summarize", "strategy.trigger_tokens=60", "limit=2"]
    command("gate", f"data={small}", *at_server, *job, f"endpoint.extra_body.params.api_key={KEY}", "out=run")
    assert server.requests[0]["params"] == {"api_key": KEY}
    assert Path("run/gate.md").exists()
    assert not files_with_the_key()


def test_an_argument_that_is_only_named_like_a_key_stays_an_axis(small, sweep):
    run = sweep(data=small, limit=1, strategies=[{"name": last, "sort_key": ["timestamp", "createdAt"]}])
    assert {'{"sort_key": "timestamp"}', '{"sort_key": "createdAt"}'} <= set(run.summary.params)


def test_settings_that_differ_only_in_a_key_are_refused_and_not_merged(small, sweep):
    with pytest.raises(prunebench.PrunebenchError, match="differ only in what looks like a key"):
        sweep(data=small, strategies=[{"name": last, "api_key": [KEY, KEY + "5"]}])
