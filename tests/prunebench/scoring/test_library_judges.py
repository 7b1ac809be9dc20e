import ast
import asyncio
import json
import random
import time

import openai
import pytest

from benchmarks.direct_deepeval import metrics_at, request
from benchmarks.scripted_server import completion, failure, schema_of
from golden_datasets import load
from prunebench.scoring.judges import Answered, Exam
from prunebench.scoring.judges.deepeval_judge import DeepEvalJudge
from prunebench.scoring.judges.libraries import import_library
from prunebench.scoring.judges.ragas_judge import RagasJudge
from strategies import Endpoint
from tests.helpers import exchanges, golden_set, means, read_lines, summary

KEY = "sk-test-4f9a8b7c6d5e4f3a2b1c"
JUDGED = ("faithfulness", "answer_relevancy", "correctness")


@pytest.fixture
def job(small, at_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return [
        f"data={small}",
        *at_server,
        "answerer=endpoint",
        "strategies=[sliding_window,empty]",
        "grid.sliding_window.turns=[2,6]",
    ]


def by_deepeval(url, models, question, answer, context):
    case = import_library("deepeval.test_case").LLMTestCase(
        input=question, actual_output=answer, retrieval_context=context
    )
    return [metric.measure(case, _show_indicator=False) for metric in metrics_at(url)]


def by_ragas(url, models, question, answer, context):
    class Model(import_library("ragas.llms.base").InstructorBaseRagasLLM):
        def generate(self, prompt, schema):
            return (
                openai.OpenAI(base_url=url).chat.completions.parse(**request(prompt, schema)).choices[0].message.parsed
            )

        async def agenerate(self, prompt, schema):
            return self.generate(prompt, schema)

    class Embeddings(import_library("ragas.embeddings.base").BaseRagasEmbedding):
        def embed_text(self, text):
            return models.embedder.vector(text).tolist()

        async def aembed_text(self, text):
            return self.embed_text(text)

    metrics = import_library("ragas.metrics.collections")
    faithfulness = asyncio.run(metrics.Faithfulness(llm=Model()).ascore(question, answer, context))
    relevancy = asyncio.run(metrics.AnswerRelevancy(llm=Model(), embeddings=Embeddings()).ascore(question, answer))
    return [faithfulness.value, max(0, relevancy.value)]


@pytest.mark.parametrize(("judge", "direct"), [("deepeval", by_deepeval), ("ragas", by_ragas)])
def test_scores_are_the_librarys_own(judge, direct, command, job, server, small, models):
    assert command("sweep", *job, f"judge={judge}", "limit=3", "out=run").code == 0
    conversations, seen = {conversation.id: conversation for conversation in load(small)}, set()
    for case in (case for case in read_lines("run/cases.jsonl") if case["cell"] != "empty"):
        conversation = conversations[case["conversation"]]
        question = next(probe.question for probe in conversation.probes if probe.id == case["probe"])
        expected = direct(server.url, models, question, case["answer"], [m.line for m in conversation.history.messages])
        assert [case["scores"][metric] for metric in JUDGED[:2]] == pytest.approx(expected, abs=1e-5)
        seen.add(expected[0])
    assert len(seen) > 1
    assert [means("run", "empty", metric) for metric in JUDGED] == [[1], [0], [0]]


@pytest.mark.parametrize("judge", ["deepeval", "ragas"])
def test_with_a_fifth_of_calls_failing_every_case_has_a_score_or_a_reason(judge, command, job, server):
    draw = random.Random(0)
    faults = [
        failure(429),
        failure(500),
        failure(503),
        completion('{"cl'),
        completion("Half", "length"),
        completion(""),
        completion(None, refusal="No."),
        "slow",
    ]

    def script(request):
        fault = draw.choice(faults) if draw.random() < 0.2 else None
        return time.sleep(1.2) if fault == "slow" else fault

    server.script = script
    assert command("sweep", *job, f"judge={judge}", "endpoint.retries=0", "endpoint.timeout=1", "out=run").code == 0
    cases = read_lines("run/cases.jsonl")
    assert len(cases) == 48
    assert all((m in case["scores"]) != bool(case.get("unscored", {}).get(m)) for case in cases for m in JUDGED)
    assert summary("run").n_unscored.sum() > 0
    server.script = lambda request: None
    command("sweep", *job, f"judge={judge}", "out=healed")
    assert summary("healed").n_unscored.sum() == 0


@pytest.mark.parametrize(
    ("schema", "reply", "metric", "reason"),
    [
        ("Statements", {"statements": []}, "answer_relevancy", "no claim"),
        ("Verdicts", {"verdicts": [{"verdict": "yes"}]}, "faithfulness", "1 verdicts for 2 claims"),
    ],
)
def test_what_deepeval_would_score_1_is_unscored(schema, reply, metric, reason, command, job, server):
    server.script = lambda request: completion(json.dumps(reply)) if schema_of(request) == schema else None
    command("sweep", *job, "judge=deepeval", "limit=1", "out=run")
    assert reason in read_lines("run/cases.jsonl")[0]["unscored"][metric]


def test_an_answer_that_claims_nothing_is_faithful(command, job, server):
    server.script = lambda request: completion('{"claims": []}') if schema_of(request) == "Claims" else None
    command("sweep", *job, "judge=deepeval", "limit=1", "out=run")
    assert means("run", "full", "faithfulness") == [1]


def test_deepevals_image_marker_is_text(command, at_server):
    said = exchanges([("See [DEEPEVAL:IMAGE:abc] here.", "Seen.")])
    golden_set("log.jsonl", [(said, [{"question": "See it here?", "evidence": [0]}])])
    command("sweep", "data=log.jsonl", *at_server, "answerer=endpoint", "judge=deepeval", "strategy=full", "out=run")
    (case,) = read_lines("run/cases.jsonl")
    assert "[DEEPEVAL:IMAGE" in case["answer"]
    assert {"faithfulness", "answer_relevancy"} <= case["scores"].keys()
    assert summary("run").n_unscored.sum() == 0


@pytest.mark.parametrize("library", ["deepeval", "ragas"])
def test_a_detail_of_a_long_chat_is_judged_against_the_chat_itself(library, server, models):
    """The judge is right on what it is shown, and lists at most 40 facts."""
    lines = [f"user: On day {day} I walked {day * 37} steps through the park near home." for day in range(1450)]

    def judge(request):
        prompt = request["messages"][0]["content"]
        if schema_of(request) == "Truths":
            return completion(json.dumps({"truths": lines[:40]}))
        if schema_of(request) == "Verdicts":
            shown, _, claims = prompt.rpartition("\nClaims:\n")
            listed = ast.literal_eval(claims.strip().removesuffix("JSON:").strip())
            return completion(json.dumps({"verdicts": [{"verdict": "yes" if c in shown else "no"} for c in listed]}))
        if schema_of(request) == "NLIStatementOutput":
            given = json.loads(prompt.rpartition("\ninput: ")[2].strip().removesuffix("Output:"))
            found = [{"statement": c, "reason": "", "verdict": int(c in given["context"])} for c in given["statements"]]
            return completion(json.dumps({"statements": found}))
        return None

    server.script, model = judge, Endpoint(base_url=server.url, model="m")
    ours = DeepEvalJudge(model) if library == "deepeval" else RagasJudge(model, models.embedder)
    answers = [f"On day 900 I walked {steps} steps through the park near home." for steps in (33300, 41000)]
    exam = Exam("How far did I walk on day 900?", lines)
    assert models.tokenizer.count("\n".join(lines)) > 25_000
    assert [score.value for score in ours.faithfulness([Answered(exam, answer) for answer in answers])] == [1, 0]


def test_deepeval_gets_a_one_word_answer_with_its_question(server):
    DeepEvalJudge(Endpoint(base_url=server.url, model="m")).faithfulness([Answered(Exam("Which city?", ["x"]), "Oslo")])
    assert 'The answer to "Which city?" is: Oslo' in server.requests[0]["messages"][0]["content"]


def test_the_hosted_judge_says_whether_an_answer_declines(command, job, server):
    declines = {"reason": "It says that it was not told.", "grade": "declines"}
    server.script = lambda request: completion(json.dumps(declines)) if schema_of(request) == "Grading" else None
    command("sweep", *job, "judge=deepeval", "limit=1", "out=run")
    assert [means("run", "full", metric) for metric in (*JUDGED, "abstention_rate")] == [[1], [0], [0], [1]]
