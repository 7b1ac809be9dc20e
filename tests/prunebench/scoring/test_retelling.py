"""With no model, a summary gets no score. Clips, masks and placeholders do."""

import pytest

from benchmarks.scripted_server import completion
from tests.helpers import user
from tests.lockers import OWNERS, lockers

RULE = {"rule": "point", "objective": "tokens"}


def facts(messages):
    return [message["content"] for message in messages if "locker is number" in message["content"]]


def with_facts_as(rewrite):
    def rewrites(messages):
        return [m | {"content": rewrite(m["content"])} if m["content"] in facts(messages) else m for m in messages]

    return rewrites


def true_summary(messages):
    return [messages[0], user("So far: " + " ".join(facts(messages))), *messages[-1:]]


def summary_in_the_system_prompt(messages):
    return [messages[0] | {"content": "Be brief. " + " ".join(facts(messages))}, *messages[-1:]]


def newest_first(messages):
    turns = [messages[start : start + 2] for start in range(1, len(messages) - 1, 2)]
    return [messages[0], *(message for turn in reversed(turns) for message in turn), messages[-1]]


def placeholder(messages):
    return [messages[0], user(f"[{len(messages)} earlier messages were removed to save space]"), messages[-1]]


NEED_A_MODEL = {
    "a true summary": true_summary,
    "one in the system prompt": summary_in_the_system_prompt,
    "another owner": with_facts_as(lambda fact: fact.replace(OWNERS[0], "pink").replace(OWNERS[1], OWNERS[0])),
    "a denial": with_facts_as(lambda fact: fact.replace(" is ", " is not ")),
    "another order": newest_first,
}


@pytest.mark.parametrize("pruner", NEED_A_MODEL.values(), ids=NEED_A_MODEL)
def test_other_words_or_another_order_neither_pass_nor_fail(pruner, gate):
    job = lockers(2)
    result = gate(**job, strategy=pruner, answerer="local", replay_requests=2, **RULE)
    assert result.record["standing"] in ("needs a model", "unusable")
    assert not result.passed
    quality = [each for each in result.record["comparisons"][0]["metrics"] if each["mean"] is not None]
    assert all(each["verdict"] == "INCONCLUSIVE" for each in quality if each["metric"] == "evidence_recall")
    assert "needs a model" in next(iter(result.record["not_scored"].values()))


@pytest.mark.parametrize(
    ("pruner", "recall"),
    [
        (placeholder, 0),
        (with_facts_as(lambda fact: "[cleared]"), 0),
        (with_facts_as(lambda fact: fact[:12] + "… [cut]"), 0),
        (with_facts_as(lambda fact: fact.removeprefix("The ")), 1),
    ],
)
def test_clips_and_placeholders_are_scored(pruner, recall, sweep):
    cases = sweep(**lockers(2), strategy=pruner).cases.query("strategy != 'full'")
    assert list(cases.evidence_recall) == [recall] * 8


def test_the_summarisers_endpoint_is_suggested_as_the_answerer(sweep, server):
    server.script = lambda request: completion("Lockers.")
    summariser = {"name": "endpoint", "base_url": server.url, "model": "writer"}
    strategy = {"name": "summarize", "trigger_tokens": 60, "summary_tokens": 10}
    run = sweep(**lockers(2), strategy=strategy, summariser=summariser, answerer="local", objective="tokens")
    assert run.cases.query("strategy == 'summarize'")[["correctness", "evidence_recall"]].isna().all(axis=None)
    assert run.recommendation.sentence.startswith("Run this again with your model.")
    assert run.recommendation.next_step.endswith(
        f"answerer=endpoint endpoint.base_url={server.url} endpoint.model=writer"
    )
