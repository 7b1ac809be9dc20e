"""Evidence is a list of facts, and any message that states a fact will do."""

import json

import pytest

from golden_datasets import load
from tests.helpers import assistant, exchanges, golden_set, means, read_lines, small_talk, user, write_lines

pytestmark = pytest.mark.usefixtures("command")
SISTER = "Where does my sister live?"


def facts_of(said, question, reference):
    data = golden_set(
        "set.jsonl", [(exchanges((text, "Noted.") for text in said), [{"question": question, "reference": reference}])]
    )
    return load(data)[0].probes[0].facts


def test_a_later_use_of_the_word_is_no_evidence():
    assert facts_of(["My sister lives in Oslo.", "Sporting Oslo won last night."], SISTER, "Oslo") == ((0,),)


def test_every_message_that_states_it_is():
    said = ["My sister lives in Oslo.", "It is cold today.", "As I said, my sister lives in Oslo."]
    assert facts_of(said, SISTER, "Oslo") == ((0, 4),)


def test_each_item_of_a_list_is_a_fact():
    said = [f"I visited {city} this year." for city in ("Lisbon", "Oslo", "Vienna")]
    assert facts_of(said, "Which cities did I visit?", "Lisbon, Oslo and Vienna") == ((0,), (2,), (4,))


@pytest.mark.parametrize(
    ("said", "typed"), [("14 July", "14-Jul"), ("July 14th", "14 July"), ("$1,200", "1200"), ("1:30", "01:30")]
)
def test_another_spelling_finds_its_message(said, typed):
    assert facts_of(["Hello.", f"Please note this down: {said}."], "What was it?", typed) == ((2,),)


def without(*dropped):
    def drops(messages):
        return [message for index, message in enumerate(messages) if index not in dropped or len(messages) < 7]

    return drops


def test_one_message_of_each_fact_is_enough_and_a_plain_list_needs_all(sweep):
    probes = [{"question": "What?", "reference": "x", "evidence": marks} for marks in ([[0, 2], 4], [0, 2, 4])]
    run = sweep(data=golden_set("set.jsonl", [(small_talk(3), probes)]), strategy=without(0, 1))
    assert list(run.cases.query("strategy == 'drops'").evidence_recall) == [1, pytest.approx(2 / 3)]


def test_where_reading_cannot_tell_the_question_is_scored_only_if_all_or_none_are_left(sweep):
    said = exchanges([("Oslo is lovely in June.", "Yes."), ("Sporting Oslo won.", "Good."), ("Hello.", "Hi.")])
    data = golden_set("set.jsonl", [(said, [{"question": SISTER, "reference": "Oslo"}])])
    recalls = [
        means(sweep(data=data, strategy=without(*gone)), "drops", "evidence_recall") for gone in ((4, 5), (0, 1, 2, 3))
    ]
    assert recalls == [[1], [0]]
    assert means(sweep(data=data, strategy=without(0, 1)), "drops", "evidence_recall", "n_unscored") == [1]


def test_such_evidence_is_written_back_as_version_2(command):
    probe = {"question": "What?", "reference": "x", "evidence": [[0, 2], 4]}
    command("golden", f"data={golden_set('set.jsonl', [(small_talk(3), [probe])])}", "out=again.jsonl")
    header, *_, written = read_lines("again.jsonl")
    assert (header["prunebench_golden"], written["evidence"]) == (2, [["m1", "m3"], "m5"])


@pytest.mark.parametrize(
    ("last", "goal", "questions"),
    [
        ("thanks", "Clip Joint", []),
        ("Can you book it?", "A haircut is booked for Friday afternoon", []),
        ("Which salon was it?", "Clip Joint", ["Which salon was it?"]),
    ],
)
def test_a_test_sets_goal_is_no_answer(last, goal, questions):
    turns = [user("Get me a haircut."), assistant("Is Clip Joint fine?"), user(last)]
    write_lines(
        "ragas.jsonl",
        [
            {
                "user_input": [
                    {"type": {"user": "human"}.get(m["role"], "ai"), "content": m["content"]} for m in turns
                ],
                "reference": goal,
            }
        ],
    )
    with open("deepeval.json", "w") as file:
        json.dump([{"scenario": "A haircut", "expected_outcome": goal, "turns": turns}], file)
    for name in ("ragas.jsonl", "deepeval.json"):
        assert [probe.question for probe in load(name)[0].probes if probe.question] == questions
