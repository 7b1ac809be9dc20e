import json

import pytest

from benchmarks.scripted_server import completion, failure, usual_reply
from prunebench import PrunebenchError
from prunebench.errors import Unscored
from prunebench.scoring.judges import Answered, Exam
from prunebench.scoring.judges.deepeval_judge import DeepEvalJudge
from runners.engine.options import RunOptions
from runners.engine.resources import Resources
from runners.shell import compose
from strategies import Endpoint, EndpointEmbedder
from tests.helpers import user

TOKEN = "a1B2c3D4e5F6g7H8i9J0k1L2"


def endpoint(server, **settings):
    return Endpoint(base_url=server.url, **{"model": "scripted", **settings})


@pytest.mark.parametrize("thinking", ["<think>{}</think>", "{}</think>\n", "[THINK]{}[/THINK]"])
def test_thinking_reaches_no_verdict(thinking, server):
    draft, final = (json.dumps({"reason": "", "grade": grade}) for grade in ("wrong", "right"))
    server.script = lambda request: completion(thinking.format(draft) + final)
    assert DeepEvalJudge(endpoint(server)).grades([Answered(Exam("Q", [], ("A",)), "A")])[0].outcome == "right"


def test_a_cut_off_reply_is_paid_for_once(server):
    server.script, model = lambda request: completion("<think>Hm", "length"), endpoint(server)
    for _ in range(2):
        with pytest.raises(Unscored, match="cut off"):
            model.chat([user("Hi")])
    assert len(server.requests) == 1


@pytest.mark.parametrize("preset", ["openai", "anthropic", "azure", "gemini", "openrouter"])
def test_a_preset_sends_what_its_model_accepts_and_knows_its_price(preset, server, tmp_path):
    own = ["endpoint.model=gpt-5.6-luna"] * (preset == "azure") + [
        "endpoint.reasoning_effort=low",
        "endpoint.extra_body.top_k=5",
    ]
    config = compose(
        "sweep", f"endpoint={preset}", f"endpoint.base_url={server.url}", "pruner=endpoint", f"cache={tmp_path}", *own
    )
    model = Resources(RunOptions.of(config, "sweep")).models.pruner
    model.chat([user("Hi")])
    (sent,) = server.requests
    assert "temperature" not in sent
    assert ("max_completion_tokens" in sent) == ("gpt" in sent["model"])
    assert (sent["reasoning_effort"], sent["top_k"]) == ("low", 5)
    assert model.ledger.total.dollars > 0


@pytest.mark.parametrize(
    ("status", "words", "outcome"),
    [
        (429, "You exceeded your current quota. " * 12 + "insufficient_quota", "no credit"),
        (400, "Your credit balance is too low to access the Anthropic API.", "no credit"),
        (402, "Insufficient credits", "no credit"),
        (400, "registry.ollama.ai/library/gemma does not support tools", "call tools"),
        (400, "input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000", "too long"),
        (400, "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).", "too long"),
        (400, "the request exceeds the available context size, try increasing it", "too long"),
        (400, "The decoder prompt is longer than the maximum model length of 4096.", "too long"),
        (422, "`inputs` tokens + `max_new_tokens` must be <= 4096", "too long"),
    ],
)
def test_errors_by_their_kind(status, words, outcome, server):
    server.script = lambda request: failure(status, words)
    with pytest.raises(PrunebenchError, match=outcome) as raised:
        endpoint(server, retries=0).chat([user("Hi")])
    assert isinstance(raised.value, Unscored) == (outcome == "too long")


def test_embedding_batches_stay_within_the_limit(server):
    EndpointEmbedder(endpoint(server)).windows([f"{n} " + "word " * 4000 for n in range(32)])
    assert len(server.requests) > 1
    assert max(sum(map(len, request["input"])) for request in server.requests) < 300_000


def test_a_model_is_known_by_what_answered(command, small, server, tmp_path):
    def gate(served, *settings):
        server.script = lambda request: (200, usual_reply(request)[1] | {"model": served})
        server.requests.clear()
        job = [
            f"data={small}",
            "limit=1",
            "probes=1",
            "strategy=full",
            "answerer=endpoint",
            "judge=deepeval",
            "endpoint=llama_cpp",
        ]
        return command(
            "gate", *job, f"endpoint.base_url={server.url}", "cache=calls", "baseline=baseline.json", *settings
        )

    def answers():
        return sum(len(request["messages"]) > 1 for request in server.requests)

    assert gate("one", "update_baseline=true").code == 0
    assert answers() == 1
    assert gate("one").code != 1
    assert answers() == 0
    assert "is now two at" in gate("two").err
    assert "temperature=0.7" in gate("one", "endpoint.temperature=0.7").err
    assert gate("two", "update_baseline=true").code == 0
    assert answers() == 1


def test_no_key_reaches_a_file(command, small, server, tmp_path):
    job = [
        f"data={small}",
        "limit=1",
        "strategy=full",
        "answerer=endpoint",
        "judge=deepeval",
        "endpoint.model=scripted",
        "cache=calls",
    ]
    ran = command(
        "sweep",
        *job,
        f"endpoint.base_url={server.url}/{TOKEN}",
        f"endpoint.headers.x_key={TOKEN}",
    )
    refused = command("sweep", *job, f"endpoint.api_key_env=gsk_{TOKEN}")
    assert (ran.code, refused.code) == (0, 1)
    assert TOKEN not in ran.out + ran.err + refused.err
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()]
