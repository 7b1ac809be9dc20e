import pytest

from benchmarks.scripted_server import completion
from strategies import Endpoint, Models, explain, prune
from strategies.parts.summaries import SUMMARY_LABEL
from tests.helpers import small_talk, user

LOG = [*small_talk(40), user("And?")]
SIZES = {"trigger_tokens": 700, "summary_tokens": 30}


@pytest.fixture
def remote(server):
    return Models(summariser=Endpoint(base_url=server.url, model="scripted", retries=0))


def prompts(server):
    return [request["messages"][0]["content"] for request in server.requests]


@pytest.mark.parametrize("wordy", ["Order AB-123456789 came. " * 20, "他们谈了天气和米饭" * 20])
def test_a_summary_that_stays_too_long_is_cut_and_that_is_logged(wordy, server, remote, caplog):
    server.script = lambda request: completion(wordy)
    summary = prune(LOG, "summarize", **SIZES, models=remote)[0]["content"].removeprefix(SUMMARY_LABEL)
    assert 20 < remote.tokenizer.count(summary) <= 30
    assert wordy.startswith(summary.removesuffix("…"))
    assert summary.count("AB") == summary.count("AB-123456789")
    assert "over summary_tokens=30" in caplog.text


def test_a_summary_that_is_too_long_is_first_condensed_again(server, remote):
    replies = iter(["They talked of rain and rice. " * 10, "Rain and rice."])
    server.script = lambda request: completion(next(replies))
    pruned = explain(LOG, "summarize", **SIZES, models=remote)
    assert [message.text for message in pruned.added] == [SUMMARY_LABEL + "Rain and rice."]
    assert not pruned.fallback


@pytest.mark.parametrize("times", [True, False])
def test_the_summariser_is_told_the_language_and_the_dates_that_the_request_has(times, server, remote):
    server.script = lambda request: completion("They chatted.")
    dated = [message | {"timestamp": f"2026-03-0{1 + index // 20}T10:00:00Z"} for index, message in enumerate(LOG)]
    prune(dated, "summarize", **SIZES, models=remote, times=times)
    (prompt,) = prompts(server)
    assert "in the language of the conversation" in prompt
    assert [prompt.count(f"[2026-03-0{day}] user: ") for day in (1, 2)] == [times, times]
