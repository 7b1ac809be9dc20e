"""Faithfulness, relevancy and correctness each tell their own harm, and only a model grades a model's prose."""

import json
from pathlib import Path

import pytest

from benchmarks.scripted_server import completion, schema_of
from tests.helpers import assistant, golden_set, means, small_talk, user
from tests.lockers import lockers, window

SCORES = ["faithfulness", "answer_relevancy", "correctness"]
TRIP = [user("This year I visited Lisbon, Oslo and Vienna."), assistant("Lovely.")]
WHERE = {"question": "Which cities did I visit?", "reference": "Lisbon, Oslo, Vienna", "evidence": [0]}
NEVER_SAID = {"question": "What is my code?", "answerable": False}


@pytest.fixture
def judged(sweep, server, tmp_path):
    """The one case of a run in which the judge gives this grade, and finds every claim supported unless it is wrong."""

    def run(probe, grade, judge="deepeval", **more):
        def script(request):
            if schema_of(request) == "Grading":
                return completion(json.dumps({"reason": "scripted", "grade": grade}))
            if schema_of(request) == "Verdicts":
                is_of_claims = "Retrieval Contexts" in request["messages"][0]["content"]
                verdict = "no" if grade == "wrong" and is_of_claims else "yes"
                return completion(json.dumps({"verdicts": [{"verdict": verdict, "reason": "scripted"}]}))

        server.script = script
        data, endpoint = golden_set("set.jsonl", [(TRIP, [probe])]), {"base_url": server.url, "model": "scripted"}
        job = {"strategy": "full", "answerer": lambda messages: "Vienna", "cache": tmp_path / "calls", **more}
        return sweep(data=data, judge=judge, endpoint=endpoint, **job).cases.iloc[0]

    return run


@pytest.mark.parametrize(
    ("probe", "grade", "outcome", "scores"),
    [
        (WHERE, "right", "right", [1, 1, 1]),
        (WHERE, "partly_right", "partly right", [1, 1, 0.5]),
        (WHERE, "declines", "no answer", [1, 0, 0]),
        (WHERE, "wrong", "false", [0, 1, 0]),
        (NEVER_SAID, "declines", "right", [1, 1, 1]),
        (NEVER_SAID, "right", "right", [1, 1, 1]),  # it corrected the question's premise
        (NEVER_SAID, "wrong", "false", [0, 0, 0]),
    ],
)
def test_each_outcome_has_its_scores(probe, grade, outcome, scores, judged):
    case = judged(probe, grade)
    assert (case.outcome, list(case[SCORES])) == (outcome, scores)


def prompts(server, schema):
    return [request["messages"][0]["content"] for request in server.requests if schema_of(request) == schema]


def test_the_grader_sees_the_evidence_and_ignorance_is_no_claim(judged, server):
    judged(WHERE, "right")
    assert TRIP[0]["content"] in prompts(server, "Grading")[0]
    assert "cannot confirm or recall something, is no claim" in prompts(server, "Claims")[0]


def test_ragas_asks_once_and_keeps_its_own_embedder(judged, server):
    case = judged(WHERE, "right", "ragas", embedder={"name": "endpoint"})
    assert 0 < case.answer_relevancy < 1
    assert len(prompts(server, "AnswerRelevanceOutput")) == 1
    assert not any("input" in request for request in server.requests)


def test_deepeval_judges_an_endpoint_on_that_endpoint(sweep, server, tmp_path):
    answerer = {"name": "endpoint", "base_url": server.url, "model": "ours"}
    run = sweep(data=golden_set("set.jsonl", [(TRIP, [WHERE])]), strategy="full", answerer=answerer, cache="calls")
    assert run.manifest["models"]["judge"].startswith("deepeval")
    assert {request["model"] for request in server.requests} == {"ours"}
    assert run.cases[SCORES].notna().all(axis=None)


@pytest.mark.parametrize(
    ("answer", "share"),
    [("Vienna, Lisbon and Oslo.", 1), ("1. Lisbon\n2. Oslo\n3. Vienna", 1), ("Vienna.", 1 / 3), ("I don't know.", 0)],
)
def test_with_no_judge_a_real_answer_gets_only_contains_answer(answer, share, sweep, capsys):
    run = sweep(data=golden_set("set.jsonl", [(TRIP, [WHERE])]), strategy="full", answerer=lambda messages: answer)
    assert means(run, "full", "contains_answer") == [pytest.approx(share)]
    assert not set(SCORES) & set(run.summary.metric)
    assert "add judge=deepeval or judge=ragas" in capsys.readouterr().err


def test_with_no_judge_evidence_recall_still_gates(gate):
    every_number = " ".join(map(str, range(1000, 5000)))
    result = gate(**lockers(8), strategy=window(9), answerer=lambda messages: every_number)
    assert (result.exit_code, result.record["metric"]) == (3, "evidence_recall")


def test_a_question_that_was_not_scored_is_named_and_stops_a_pass(gate, capsys):
    def drops_the_first_turn(messages):
        return messages[2:] or messages

    said = [user("I am a careful spender."), assistant("Good."), *TRIP, *small_talk(1)]
    probes = [WHERE | {"evidence": [2]}, {"question": "Why do I take the bus?", "reference": "thrift"}]
    data = golden_set("set.jsonl", [(said, probes)])
    result = gate(data=data, strategy=drops_the_first_turn, rule="point", objective="tokens", out="run")
    assert result.exit_code == 4
    for text in (capsys.readouterr().out, Path("run/gate.md").read_text(), Path("run/report.html").read_text("utf-8")):
        said = " ".join(text.split())
        assert "c0/p1" in said
        assert "Why do I take the bus?" in said
        assert "no message was found that states its answer; mark its evidence" in said


def test_a_list_of_names_passes_its_own_baseline(gate):
    cars = "Alfa Romeo, Lancia Delta, Citroën Berlingo, Škoda Octavia, Peugeot Partner"
    probe = {"question": "Which cars have I owned?", "reference": cars, "evidence": [2]}
    data = golden_set(
        "set.jsonl", [([*small_talk(1), user(f"I have owned these: {cars}."), assistant("Nice.")], [probe])]
    )
    job = {"data": data, "strategy": window(2), "answerer": lambda messages: cars, "baseline": "baseline.json"}
    gate(**job, update_baseline=True)
    assert gate(**job).passed
