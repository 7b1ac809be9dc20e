import pytest

import prunebench
from tests.helpers import assistant, exchanges, user


def call(time, question, tokens=None, model="o3"):
    usage = {"usage": {"prompt_tokens": tokens, "completion_tokens": 0}} if tokens else {}
    response = {"choices": [{"message": assistant("Yes.")}], **usage}
    return {"timestamp": time, "request": {"model": model, "messages": [user(question)]}, "response": response}


def test_describe_and_the_sweep_give_one_bill(sweep):
    chats = [
        exchanges([(text * 3000, f"Noted {n}.")] * 2)
        for n, text in enumerate(["the long and plain word "] * 4 + ["7f3a-91 "])
    ]
    run = sweep(data=chats, strategy="full")
    assert prunebench.describe(chats)["modelled_cost"] == pytest.approx(run.recommendation.modelled_cost)


def test_a_request_has_the_price_of_its_own_day(command):
    """OpenAI cut o3 from $10 to $2 a million tokens on 10 June 2025."""
    costs = [
        prunebench.describe([call(f"2025-{month}-01T00:00:00Z", "Hi", 10**5)])["recorded_cost"]
        for month in ("05", "07")
    ]
    assert costs == pytest.approx([1.0, 0.2])


def test_the_month_includes_the_requests_that_record_no_usage(command):
    calls = [call("2026-01-01T00:00:00Z", "word " * 1000, 1005), call("2026-01-02T00:00:00Z", "other " * 1000)]
    found = prunebench.describe(calls, conversations_per_month=2)
    assert found["monthly_cost"] == pytest.approx(2 * found["recorded_cost"], rel=0.03)
