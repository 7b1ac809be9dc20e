import pytest

import prunebench
from tests.helpers import agent_run, assistant, means, user, write_lines

pytestmark = pytest.mark.usefixtures("command")


def event(id, parent, role, words, **fields):
    return {
        "type": role,
        "uuid": id,
        "parentUuid": parent,
        "sessionId": "s",
        "message": {"id": id, "role": role, "content": words},
        **fields,
    }


def billed_run(lost_at=()):
    """Twelve requests a minute apart, of 20,000 tokens and then 2,000 more each, nearly all missing from the log."""
    events = [event("u0", None, "user", "Go", timestamp="2026-03-02T09:00:00Z")]
    for n in range(12):
        read = 0 if n in (0, *lost_at) else 18_000 + 2000 * n
        usage = {
            "input_tokens": 0,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": 20_000 + 2000 * n - read,
            "output_tokens": 100,
        }
        reply = event(f"a{n}", f"u{n}", "assistant", f"Step {n}")
        reply["message"] |= {"model": "claude-sonnet-4-5", "usage": usage}
        events += [
            reply,
            event(f"u{n + 1}", f"a{n}", "user", "word " * 1500, timestamp=f"2026-03-02T09:{n + 1:02}:00Z"),
        ]
    return write_lines("run.jsonl", events)


def test_the_modelled_bill_matches_the_one_on_paper(sweep):
    on_paper = (42_000 * 3.75 + sum(range(20_000, 42_000, 2000)) * 0.3 + 1200 * 15) / 1e6
    found = prunebench.describe(billed_run(), conversations_per_month=100)
    assert found["recorded_cost"] == pytest.approx(on_paper)
    assert found["modelled_cost"] == pytest.approx(on_paper)
    assert found["unlogged_tokens"] == pytest.approx(20_000, abs=20)
    assert found["monthly_cost"] == pytest.approx(100 * on_paper)
    assert sum(found["parts"].values()) == pytest.approx(on_paper)
    assert found["lost_caches"]["count"] == 0
    assert means(sweep(data="run.jsonl", strategy="full"), "full", "cost") == pytest.approx([on_paper])


def test_lost_caches_are_billed_in_every_cell(sweep):
    lost = prunebench.describe(billed_run(lost_at=(4, 8)))["lost_caches"]
    assert lost == {"count": 2, "after_a_pause": 0, "cost": pytest.approx((26_000 + 34_000) * 3.45 / 1e6)}
    found, run = prunebench.describe("run.jsonl"), sweep(data="run.jsonl", strategy="working_set")
    assert found["modelled_cost"] == pytest.approx(found["recorded_cost"])
    assert found["ideal_cost"] == pytest.approx(found["recorded_cost"] - lost["cost"])
    assert means(run, "full", "cost") == means(run, "working_set", "cost") == pytest.approx([found["recorded_cost"]])


def test_a_run_is_repriced_with_no_model(sweep, command):
    job = {"data": [agent_run(8)], "strategy": "mask_tool_results"}
    run = sweep(**job)
    for prices in ({"model": "gpt-4.1"}, {"input": 7}):
        repriced = prunebench.report(run, prices=prices, out="repriced")
        assert means("repriced", "mask_tool_results", "cost") == pytest.approx(
            means(sweep(**job, prices=prices), "mask_tool_results", "cost")
        )
    assert "overridden" in repriced.recommendation.prices
    assert "looks like dollars" in command("report", f"run={run.path}", "prices.cache_write=3.75").out
    assert "is not known" in command("report", f"run={run.path}", "prices.model=no-such").err


def test_a_long_prompt_costs_more_where_the_model_says_so():
    usage = {"input_tokens": 300_000, "output_tokens": 1000}
    call = {
        "request": {"model": "claude-sonnet-4-5", "messages": [user("Hi")]},
        "response": assistant("Hello", usage=usage),
    }
    found = prunebench.describe([call], prices={"caching": False})
    assert [found["recorded_cost"], found["modelled_cost"]] == pytest.approx([(300_000 * 6 + 1000 * 22.5) / 1e6] * 2)


def test_a_lost_quote_shows_and_is_paid_for_again(sweep):
    def forgetful(messages):
        return [m | {"content": "gone"} if m["role"] == "tool" else m for m in messages]

    run = sweep(data=[agent_run(8)], strategies=[forgetful])
    assert means(run, "full", "quotes_kept") == [1]
    assert means(run, "forgetful", "quotes_kept", "n_cases") == [2]
    assert means(run, "forgetful", "quotes_kept") == [0]
    assert means(run, "full", "cost_with_rereads") == means(run, "full", "cost")
    assert means(run, "forgetful", "cost_with_rereads")[0] > 2 * means(run, "forgetful", "cost")[0]
