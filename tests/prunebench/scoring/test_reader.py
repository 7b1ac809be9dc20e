"""The local reader stands in for a model that overlooks nothing, and that needs what any model needs."""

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
    assert [means(run, "full", score) + means(run, "empty", score) for score in SCORES] == [[1, 1], [1, 0], [1, 0]]
    assert "stands in for a model that overlooks nothing" in run.report.read_text("utf-8")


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


def pruned_case(sweep, said, probe):
    def drops_the_first_turn(messages):
        return messages[2:] or messages

    data = golden_set("set.jsonl", [([*said, *small_talk(1)], [probe | {"evidence": [0]}])])
    return sweep(data=data, strategy=drops_the_first_turn, answerer="local").cases.iloc[1]


@pytest.mark.parametrize(
    ("left", "outcome", "scores"),
    [
        ("My budget for the trip is $300.", "false", [0, 1, 0]),
        ("My budget for the trip is tight.", "no answer", [1, 0, 0]),  # which is no amount
        ("Pour the water in slowly, on a budget.", "no answer", [1, 0, 0]),
        ("Remember that my budget for the trip is $900.", "right", [1, 1, 1]),
    ],
)
def test_only_another_value_of_the_kind_asked_for_is_false(left, outcome, scores, sweep):
    said = [user("My budget for the trip is $900."), assistant("Noted."), user(left), assistant("Noted.")]
    case = pruned_case(sweep, said, {"question": "What is my budget for the trip?", "reference": "$900"})
    assert (case.outcome, list(case[list(SCORES)])) == (outcome, scores)


def test_a_question_that_it_gets_wrong_with_no_pruning_rests_on_evidence_recall(sweep):
    said = [user("I was born in 1990, and my brother three years later."), assistant("Noted.")]
    case = pruned_case(sweep, said, {"question": "In which year was my brother born?", "reference": "1993"})
    assert (case.evidence_recall, case.unscored, "correctness" in case) == (0, {}, False)
