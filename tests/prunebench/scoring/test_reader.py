"""The local reader stands in for a model that overlooks nothing, and that needs what any model needs."""

from pathlib import Path

import pytest

from tests.helpers import assistant, golden_set, means, small_talk, tool_round, user

SCORES = ("faithfulness", "answer_relevancy", "correctness")


def correctness(sweep, messages, probe, pruner):
    data = golden_set("set.jsonl", [([*messages, *small_talk(2)], [probe])])
    run = sweep(data=data, strategy=pruner, answerer="local")
    return means(run, "full", "correctness") + means(run, pruner.__name__, "correctness")


def test_it_answers_from_the_evidence_and_declines_without_it(sweep, small):
    run = sweep(data=small, strategies=[{"name": "top_k", "top_k": 2}, "empty"], answerer="local")
    assert [cell["params"] for cell in run.manifest["cells"]] == [{}, {"top_k": 2}, {}]
    assert [means(run, "full", score) + means(run, "empty", score) for score in SCORES] == [[1, 0]] * 3
    assert "stands in for one that overlooks nothing" in run.report.read_text("utf-8")


def test_a_dropped_correction_misleads_it(sweep):
    def without_the_correction(messages):
        return messages[:2] + messages[4:]

    said = [user("My dentist visit is on Tuesday."), assistant("Noted.")]
    said += [user("Change that: the dentist visit is on Thursday."), assistant("Noted.")]
    probe = {"question": "On which day is my dentist visit?", "reference": "Thursday", "evidence": [0, 2]}
    assert correctness(sweep, said, probe, without_the_correction) == [1, 0]


def test_a_dropped_date_costs_the_answer(sweep):
    def without_dates(messages):
        return [{"role": message["role"], "content": message["content"]} for message in messages]

    said = [user("I ran a marathon yesterday.", session_date="8 May 2023"), assistant("Well done.")]
    probe = {"question": "When did I run a marathon?", "reference": "7 May 2023", "evidence": [0]}
    assert correctness(sweep, said, probe, without_dates) == [1, 0]


def test_values_without_their_keys_cost_the_answer(sweep):
    def without_keys(messages):
        return [m | {"content": "RF-9902 TR-1180 ZX-4471"} if m["role"] == "tool" else m for m in messages]

    found = '{"refund_id": "RF-9902", "tracking_id": "TR-1180", "order_id": "ZX-4471"}'
    said = [user("Look it up."), *tool_round("a", {}, found), assistant("Found.")]
    probe = {"question": "What is the tracking id?", "reference": "TR-1180", "evidence": [2]}
    assert correctness(sweep, said, probe, without_keys) == [1, 0]


def test_unmarked_evidence_is_the_latest_message_that_holds_the_answer(command):
    said = [user("My locker is 45B."), assistant("Noted."), user("Remember that my locker is 45B."), assistant("Yes.")]
    probes = [{"question": "Which locker is mine?", "reference": "45B"}, {"question": "Why?", "reference": "thrift"}]
    ran = command("sweep", f"data={golden_set('set.jsonl', [(said, probes)])}", "strategy=full", "out=run")
    assert "for 1 of 2 questions with no marks" in ran.err
    assert "left out for 1 of 2 questions" in Path("run/report.html").read_text("utf-8")
    assert '"evidence": [2]' in Path("run/conversations.jsonl").read_text()
    assert means("run", "full", "correctness", "n_cases") == [1]


@pytest.mark.parametrize("answer", ["I don't have that. Your code is 8841.", "It is 8841."])
def test_an_answer_to_an_unanswerable_probe_scores_0_whatever_its_caveat(answer, sweep):
    data = golden_set("set.jsonl", [(small_talk(1), [{"question": "What is my code?", "answerable": False}])])
    run = sweep(data=data, strategy="full", answerer=lambda messages: answer)
    assert [means(run, "full", score) for score in SCORES] == [[0]] * 3
