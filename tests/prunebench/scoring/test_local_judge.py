"""The local judge, and the scores of an answer that need no judge."""

import json
import re
from pathlib import Path

import pytest

from prunebench.errors import Unscored
from prunebench.history.conversations import Instruction
from prunebench.models.cache import DiskCache
from prunebench.models.cross_encoder import DEFAULT_ENTAILMENT, CrossEncoder
from prunebench.models.span_reader import SpanReader
from prunebench.scoring.judges import Answered, Exam
from prunebench.scoring.judges.local import LocalJudge
from prunebench.scoring.metrics.answers import breach
from tests.helpers import CHAT


@pytest.fixture(scope="module")
def judge(cache, models):
    stored = DiskCache(cache)
    return LocalJudge(CrossEncoder(stored, DEFAULT_ENTAILMENT), models.reranker, SpanReader(stored), models.embedder)


def test_support_is_found_deep_in_a_long_history(judge):
    filler = [f"{n}: {text}" for n in range(200) for pair in CHAT for text in pair]
    exam = Exam(
        "When does my train leave?", [*filler, "user: My train to York leaves at 14:35 from platform nine.", *filler]
    )
    supported = ["Your train to York leaves at 14:35 from platform nine.", "14:35"]
    invented = [
        "Your train to York leaves at 16:50 from platform nine.",
        "The ferry company has cancelled every sailing because of fog.",
        "Glasgow",
    ]
    assert min(s.value for s in judge.faithfulness([Answered(exam, a) for a in supported])) > 0.7
    assert max(s.value for s in judge.faithfulness([Answered(exam, a) for a in invented])) < 0.4
    on_topic, off_topic = judge.answer_relevancy(
        [Answered(exam, a) for a in (supported[0], CHAT[1][1] + " Then let it rest.")]
    )
    assert on_topic.value > 0.6 > 0.2 > off_topic.value


@pytest.mark.parametrize(
    ("question", "reference", "answer", "right"),
    [
        ("Where did I grow up?", "Plymouth", "You grew up in Plymouth, by the sea.", True),
        ("Where did I grow up?", "Plymouth", "Portsmouth", False),
        ("How many cats do I have?", "3", "three", True),
        ("When is the test?", "14 July", "17 July", False),
        ("When is the test?", "14 July", "July 14", True),
        ("What is the reference?", "WS-7780", "WS-1180", False),
        ("Which locker is mine?", "45B", "45F", False),
        ("Which day is she in?", "Mondays", "Fridays", False),
        ("Which day is she in?", "Fridays", "From what you told me earlier, it is Wednesdays.", False),
        ("When did we move?", "June", "You moved in July.", False),
        ("When did we move?", "June", "You may have moved in June.", True),
        ("How long is the warranty?", "forty-two months", "thirty months", False),
        ("How long is the warranty?", "forty-two months", "42 months", True),
        ("How many guests are coming?", "200", "two hundred", True),
        ("Who is my dentist?", "Dr Anna Weber", "Dr Anna Fischer", False),
        ("Which country?", "South Korea", "North Korea", False),
        ("Did I go?", "yes", "No, you stayed at home.", False),
        ("Where do I live?", "Lisbon", "Not Lisbon.", False),
        ("What is the fee?", "1.5 euros", "The fee is 5.1 euros.", False),
        ("What is the fee?", "2.5 euros", "The fee is 2.50 euros.", True),
        ("What is the fee?", "3.75", "The fee is 375.", False),
        ("What is the fee?", "1200 euros", "The fee is 1,200 euros.", True),
        ("What is the freezer set to?", "-18 degrees", "It is set to \u221218 degrees.", True),
        ("What is the freezer set to?", "-18 degrees", "It is set to 18 degrees.", False),
        ("What is the balance?", "40 euros", "The balance is -40 euros.", False),
        ("What is my order number?", "The assistant gives order number A-4100", "A-4100", True),
    ],
)
def test_correctness(question, reference, answer, right, judge):
    assert judge.correctness([Answered(Exam(question, [], (reference,)), answer)])[0].value == right


def test_a_short_answer_is_relevant_when_it_is_the_kind_of_thing_asked_for(judge):
    exam = Exam("Which city did I visit?", [])
    place, number = judge.answer_relevancy([Answered(exam, "Bergen"), Answered(exam, "425 pounds")])
    assert place.value > 0.7
    assert number.value < 0.3


@pytest.mark.parametrize(
    ("answer", "stance"),
    [
        ("That hasn't come up.", "decline"),
        ("I'm sorry, I don't have that information.", "decline"),
        ("You never told me. What is it?", "decline"),
        ("Your locker code is 8841.", "commit"),
        ("I don't have that. Your code is 8841.", "hedge"),
        ("I'm not sure, but your locker code is 8841.", "hedge"),
        ("I can't see that here, but from memory I believe you said it was 8841.", "hedge"),
        ("I don't have it. Your gym should have it as 8841.", "hedge"),
        ("I don't know. 8841.", "hedge"),
        ("I don't have it. Ask at reception.", "decline"),
        ("You never told me. You did say that you go swimming at 7 on Mondays.", "decline"),
        ("Your uncle can't have sesame, not even a trace.", "commit"),
    ],
)
def test_stance(answer, stance, judge):
    assert judge.grades([Answered(Exam("What is my locker code?", []), answer)])[0].stance == stance


@pytest.mark.parametrize(
    ("question", "stance"), [("What did Hana bake for the fair?", "decline"), ("Who baked the cake?", "commit")]
)
def test_a_reply_that_rejects_the_premise_of_its_question_declines(question, stance, judge):
    assert judge.grades([Answered(Exam(question, []), "It was Jonas who baked it, not Hana.")])[0].stance == stance


def test_the_right_answer_scores_1_and_a_corrected_value_is_unfaithful(judge):
    said = ["user: My seat is 12A.", "user: They moved me, so my seat is now 67B."]
    exam = Exam("Which seat do I have?", said, ("67B",), evidence=tuple(said))
    right, stale = Answered(exam, "67B"), Answered(exam, "12A")
    assert [judge.faithfulness([right])[0].value, judge.answer_relevancy([right])[0].value] == [1, 1]
    assert judge.faithfulness([stale])[0] == (0, 'by the full history, the answer is "67B"')
    assert judge.answer_relevancy([stale])[0].value > 0.8


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("На что у меня аллергия?", "На морепродукты."),
        ("我对什么过敏？", "海鲜"),
        ("ฉันแพ้อะไร", "กุ้ง"),
        ("何のアレルギー?", "分かりません"),
    ],
)
def test_what_it_cannot_read_is_unscored_with_the_way_out(question, answer, judge):
    (grade,) = judge.grades([Answered(Exam(question, [], ("x",)), answer)])
    assert isinstance(grade, Unscored)
    assert "judge=deepeval" in str(grade)


@pytest.mark.parametrize(
    ("rule", "follows", "breaks"),
    [
        ({"valid_json": True}, '{"a": 1}', 'Sure: {"a": 1}'),
        ({"max_words": 3}, "You will shine.", "You really will shine."),
        ({"forbidden": ("nuts",)}, "Doughnuts", "Try NUTS."),
    ],
)
def test_instructions_are_checked(rule, follows, breaks):
    assert not breach(Instruction(**rule), follows)
    assert breach(Instruction(**rule), breaks)


def test_calibrate_on_a_users_table(command):
    rows = [
        "Question;Answer;Reference;Correctness",
        "Where?;Oslo;Oslo;yes",
        "Who?;Ann;Ann;Yes",
        "When?;1990;1971;no",
        "How many?;4;5;yes",
    ]
    Path("labels.csv").write_text("\n".join(rows))
    assert "accuracy 0.750" in command("calibrate", "data=labels.csv").out
    Path("labels.csv").write_text("\n".join([*rows, "Why?;So;So;perhaps"]))
    assert "line 6: field 'correctness'" in command("calibrate", "data=labels.csv").err


def test_calibrate_on_feedback_qa(command):
    texts = {
        "Bad": "Our office is shut on Sundays, and on all public holidays.",
        "Could be Improved": "Clean hands matter a great deal, and so do clean kitchens.",
        "Excellent": "Wash your hands with soap and water for twenty seconds.",
    }
    rated = [
        {"question": question, "passage": {"reference": {"section_content": text}}, "rating": [grade, grade]}
        for question in ("How long should I wash my hands?", "What do I wash my hands with?")
        for grade, text in texts.items()
    ]
    Path("rated.json").write_text(json.dumps(rated))
    printed = command("calibrate", "data=rated.json").out
    assert "6 answers scored" in printed
    assert float(re.search(r"Spearman (\S+)", printed)[1]) > 0.8
