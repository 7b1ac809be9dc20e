from pathlib import Path

import numpy as np
import pytest

import prunebench
from prunebench.billing.price_list import PriceList
from prunebench.billing.rereads import REQUESTS_FOR_A_LOSS, SHARE_FETCHED, Rereads
from prunebench.billing.tariffs import Tariff
from tests.helpers import agent_run, assistant, exchanges, means, user, write_lines
from tests.transcripts import claude_session, held_cache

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


def described(**shape):
    return prunebench.describe(write_lines("s.jsonl", claude_session(**shape)))


def test_an_advisors_pass_is_billed_and_is_no_part_of_the_prompt():
    advice = {"type": "advisor_message", "model": "claude-opus-4-5", "input_tokens": 35_000, "output_tokens": 2000}

    def with_advice(step):
        passes = [held_cache(step) | {"type": "message"}, advice]
        return held_cache(step) | {"iterations": passes} if step == 3 else held_cache(step)

    plain, found = described(), described(usage=with_advice)
    assert found["recorded_cost"] - plain["recorded_cost"] == pytest.approx((35_000 * 5 + 2000 * 25) / 1e6)
    assert found["modelled_cost"] == pytest.approx(found["recorded_cost"])
    assert found["prompt_tokens"] == plain["prompt_tokens"]


def test_fast_mode_has_its_own_price():
    opus = {"model": lambda step: "claude-opus-4-6"}
    fast = described(**opus, usage=lambda step: held_cache(step) | {"speed": "fast"})
    assert fast["recorded_cost"] == pytest.approx(6 * described(**opus)["recorded_cost"])


def test_the_caches_lifetime_is_the_one_that_the_usage_shows(sweep):
    def for_an_hour(step):
        written = held_cache(step)["cache_creation_input_tokens"]
        return held_cache(step) | {"cache_creation": {"ephemeral_1h_input_tokens": written}}

    found = described(gap=600, usage=for_an_hour)
    assert found["modelled_cost"] == pytest.approx(found["recorded_cost"])
    assert found["ideal_cost"] == pytest.approx(found["recorded_cost"])
    assert sweep(data="s.jsonl", strategy="full").manifest["setting"]["prompt_cache"] == {
        "read": 0.1,
        "write": 2,
        "seconds": 3600,
    }


def test_a_cache_belongs_to_one_model():
    found = described(
        model=lambda step: "claude-opus-4-5" if step < 3 else "claude-sonnet-4-5",
        usage=lambda step: held_cache(step) if step != 3 else held_cache(0, start=33_000),
    )
    assert found["ideal_cost"] == pytest.approx(found["recorded_cost"])
    assert found["lost_caches"]["count"] == 0


@pytest.mark.parametrize(
    ("model", "least"), [("claude-opus-5", 512), ("claude-opus-4-7", 2048), ("gemini-3.8-flash", 4096)]
)
def test_the_least_that_is_cached(model, least):
    assert PriceList({"preset": "auto"}).of(Tariff(model)).cache_minimum == least


def test_gpt_5_6_is_billed_with_no_breakpoint_that_prune_cannot_place(sweep):
    log = [{"role": "system", "content": "Follow the policy. " * 1000}, *exchanges([("Why? " * 90, "So.")] * 12)]
    job = {"data": [log], "strategy": {"name": "sliding_window", "turns": 2}}
    assert means(sweep(**job, prices={"model": "gpt-5.6-sol"}), "sliding_window", "cost_ratio")[0] > 3
    assert means(sweep(**job, prices="anthropic"), "sliding_window", "cost_ratio")[0] < 1.2


def test_describe_names_what_else_would_save():
    def kinds(**shape):
        return {saving["kind"]: saving for saving in described(**shape)["other_savings"]}

    assert not kinds()
    assert "autoCompactWindow" in kinds(steps=170)["compaction"]["how"]
    assert "40 times in a row" in kinds(steps=40, files=1)["stuck_loop"]["how"]
    lapsing = kinds(gap=600, usage=lambda step: held_cache(0, start=30_000 + 1000 * step))
    paid, for_an_hour = 195_000 * 1.25, 35_000 * 2 + 160_000 * 0.1
    assert lapsing["cache_lifetime"]["dollars"] == pytest.approx((paid - for_an_hour) * 3 / 1e6, rel=0.01)


def test_dollars_a_month_need_a_week_of_logs():
    Path("logs").mkdir()
    for day in (1, 3, 9):
        write_lines(f"logs/{day}.jsonl", claude_session(str(day), day=day))
        assert (prunebench.describe("logs")["monthly_cost"] is None) == (day < 9)


def test_what_was_lost_is_fetched_once_and_stays_until_it_is_pruned_again():
    model, kept = Rereads(20), np.arange(20) != 2
    first, again = (model.step(kept[:length], edited=False, lost={2: 1000}) for length in (6, 8))
    assert first == (1000 * SHARE_FETCHED, REQUESTS_FOR_A_LOSS, 0)
    assert again == (0, 0, 1000 * SHARE_FETCHED)
    assert model.step(kept[:12], edited=True, lost={}).carried == 0
