"""Replies and refusals as the providers document them."""

import json

import pytest

from benchmarks.scripted_server import completion, failure
from prunebench.errors import SpendCapReached, Unscored
from prunebench.models.ledger import Ledger
from strategies import Endpoint, EndpointEmbedder
from tests.helpers import agent_run, means, tool_round, user

HI = [user("Hi")]
TOOLS = [{"type": "function", "function": {"name": "look_up"}}]


def endpoint(server, model="m", **settings):
    return Endpoint(base_url=server.url, model=model, stop_when_down=True, **settings)


@pytest.mark.parametrize(("tools", "effort"), [(TOOLS, "none"), ([], "low")])
def test_gpt_5_6_takes_tools_only_without_reasoning(tools, effort, server):
    endpoint(server, "gpt-5.6-luna", reasoning_effort="low").chat(HI, tools)
    assert server.requests[0]["reasoning_effort"] == effort


@pytest.mark.parametrize(("model", "is_signed"), [("gemini-3.8-flash", True), ("gpt-4.1", False)])
def test_only_gemini_gets_signed_calls(model, is_signed, server):
    endpoint(server, model).chat([*HI, *tool_round("a", {}, "ok")])
    assert ("thought_signature" in json.dumps(server.requests[0])) == is_signed


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (failure(403, "Your input was flagged by moderation"), "refused this input"),
        (failure(400, "Invalid 'tools': array too long."), "array too long"),
        (failure(429, "Request too large for gpt-4.1: Limit 30000"), "Limit 30000"),
        (completion("Your order number is", "error"), "failed in the middle"),
    ],
)
def test_a_fault_of_one_request_is_named_and_not_cached(reply, reason, server):
    model = endpoint(server, retries=0)
    server.script = lambda request: reply
    with pytest.raises(Unscored, match=reason):
        model.chat(HI)
    server.script = lambda request: completion("Seven.")
    assert model.chat(HI) == "Seven."


def test_a_wait_that_only_the_body_gives_is_kept(server):
    busy = 429, {"error": {"message": "Quota exceeded.", "details": [{"retryDelay": "0.01s"}]}}
    server.script = lambda request: busy if len(server.requests) <= 3 else completion("Yes.")
    assert endpoint(server, retries=1).chat(HI) == "Yes."


def test_thinking_that_only_the_total_counts_is_booked(server):
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 2110}
    server.script = lambda request: (200, completion("Yes.")[1] | {"usage": usage})
    model = endpoint(server, output_price=4, max_tokens=4000, ledger=Ledger(0.05))
    with pytest.raises(SpendCapReached):
        [model.chat([user(str(number))]) for number in range(100)]
    assert len(server.requests) * 2010 * 4 / 1e6 <= 0.05


def test_an_embedding_may_lack_its_index(server):
    server.script = lambda request: (200, {"data": [{"index": 1, "embedding": [0.0, 1.0]}, {"embedding": [1.0, 0.0]}]})
    assert EndpointEmbedder(endpoint(server)).windows(["a", "b"])[0].tolist() == [[1, 0]]


def test_a_score_whose_pruned_cases_are_all_unscored_shows_no_number(sweep, server):
    server.script = lambda request: failure(400, "No.")
    at_server = {"base_url": server.url, "model": "m"}
    run = sweep(data=[agent_run(6, lines=20)], strategy="mask_tool_results", answerer="actions", endpoint=at_server)
    assert str(means(run, "mask_tool_results", "same_action")) == "[nan]"


def test_a_dry_run_calls_none_of_the_users_functions(sweep, server, small, capsys):
    called = []

    def own(given):
        called.append(given)
        return given

    at_server = {"base_url": server.url, "model": "m"}
    sweep(
        data=small, strategy=own, metrics=[lambda case: own(1.0)], answerer="endpoint", endpoint=at_server, dry_run=True
    )
    assert not called
    assert not server.requests
    assert "answerer: 24 calls" in capsys.readouterr().out


def test_an_error_whose_body_is_a_list_is_read(server):
    server.script = lambda request: (400, [{"error": {"message": "The input exceeds the maximum context length."}}])
    with pytest.raises(Unscored, match="too long"):
        endpoint(server).chat(HI)
