"""What each strategy does in particular."""

import itertools
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.scripted_server import completion, failure
from golden_datasets import load
from prunebench.models.cache import MemoryCache
from prunebench.models.embedder import LocalEmbedder
from strategies import Endpoint, Models, explain, prune
from strategies.parts.constraints import is_constraint
from tests.helpers import CHAT, ROOT, assistant, exchanges, read_lines, tool_round, user

SYSTEM = {"role": "system", "content": "Be brief."}
DOG = exchanges([("My dog is called Biscuit.", "Noted.")])
ASKED = user("What is my dog called?")
LOG = [SYSTEM, *DOG, *exchanges(CHAT), ASKED]
FILLER = [message.raw for message in load("assistant", limit=1)[0].history.messages[3:]]


def text_of(messages):
    return " ".join(str(message["content"]) for message in messages)


def test_fifo_drops_the_system_prompt_unless_told(models):
    assert prune(LOG, "fifo", max_tokens=40, models=models) == LOG[-3:]
    assert prune(LOG, "fifo", max_tokens=45, keep_protected=True, models=models) == [SYSTEM, *LOG[-3:]]


def test_sliding_window_counts_the_turn_being_served(models):
    assert prune(LOG, "sliding_window", turns=3, models=models) == [SYSTEM, *LOG[-5:]]


def test_top_k_granularities_and_orders(models):
    assert prune(LOG, "top_k", top_k=1, models=models) == [SYSTEM, *DOG, *LOG[-3:]]
    assert prune(LOG, "top_k", top_k=1, keep_recent=0, granularity="message", models=models) == [SYSTEM, DOG[0], ASKED]
    late = [SYSTEM, *exchanges(CHAT), *DOG, ASKED]
    assert prune(late, "top_k", top_k=2, keep_recent=0, order="score", models=models)[1:3] == DOG
    assert prune(late, "top_k", top_k=2, keep_recent=0, models=models)[3:5] == DOG


def test_a_long_turn_is_judged_by_all_of_it(models):
    long = exchanges(
        [
            (
                "The quarterly tax return needs three signatures. " * 60 + "My dog is a beagle called Biscuit. " * 25,
                "Noted.",
            )
        ]
    )
    log = [*exchanges([("My neighbour has a parrot.", "How nice.")]), *long, *exchanges(CHAT), ASKED]
    assert prune(log, "top_k", top_k=1, keep_recent=0, models=models) == [*long, ASKED]


@pytest.mark.slow
def test_the_multilingual_embedder_crosses_languages():
    embedder = LocalEmbedder(MemoryCache(), "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    korean = exchanges(
        [
            ("내일 비가 올까요?", "오후에 옵니다."),
            ("우리 강아지 이름은 초코예요.", "네."),
            ("밥은 몇 분 끓여요?", "십 분이요."),
        ]
    )
    assert prune([*korean, ASKED], "top_k", top_k=1, keep_recent=0, models=Models(embedder=embedder)) == [
        *korean[2:4],
        ASKED,
    ]


def test_rir_keeps_constraints_recent_messages_and_what_is_relevant(models):
    rule = user("From now on, always reply in JSON.")
    log = [SYSTEM, rule, assistant("Fine."), *LOG[1:]]
    kept = prune(log, "rir", threshold=0.5, keep_recent=1, keep_assistant=1, models=models)
    assert kept == [SYSTEM, rule, DOG[0], LOG[-2], ASKED]


def test_rir_reuses_a_stored_embedding_only_from_the_same_embedder(models):
    vector = models.embedder.vector(ASKED["content"]).tolist()
    for embedder, kept in (("all-MiniLM-L6-v2", True), ("another-model", False)):
        stored = user("Tax forms.", embedding=vector, embedding_model=embedder)
        output = prune([stored, *LOG[2:]], "rir", threshold=0.9, keep_recent=0, keep_assistant=0, models=models)
        assert (stored in output) is kept


@pytest.mark.parametrize("reply", [completion("They chatted."), completion("word " * 500), failure(500)])
def test_only_a_good_summary_enters_the_history(reply, server):
    server.script = lambda request: reply
    remote = Models(summariser=Endpoint(base_url=server.url, model="scripted", retries=0))
    good = "They chatted." in json.dumps(reply)
    for name, params in (
        ("rir", {"threshold": 0.9, "summarize_band": [-1, 0.9]}),
        ("summarize", {"trigger_tokens": 60}),
    ):
        pruned = explain(LOG, name, models=remote, **params)
        assert [m.text for m in pruned.added] == ["[Summary of earlier messages] They chatted."] * good
        assert ("summarised" in {decision.action for decision in pruned.decisions}) is good
        assert bool(pruned.fallback) is not good


def test_the_local_summariser_condenses():
    models = Models.named({"summariser": "google/flan-t5-small"})
    pruned = explain([*FILLER[:40], ASKED], "summarize", trigger_tokens=700, summary_tokens=30, models=models)
    assert len(pruned.added) == 1
    assert pruned.tokens(models.tokenizer) < 700


def test_old_tool_results_are_masked_and_calls_stay(models):
    log = [user("Find both."), *tool_round("a", {}, "first " * 30), *tool_round("b", {}, "second " * 30)]
    kept = prune(log, "mask_tool_results", keep_last=1, models=models)
    assert kept == [*log[:2], {**log[2], "content": "[result removed]"}, *log[3:]]
    assert prune(log, "mask_tool_results", keep_last=1, trigger_tokens=1000, models=models) == log


def test_stepped_fifo_mostly_appends(models):
    ends = [end for end in range(1, len(FILLER)) if FILLER[end - 1]["role"] == "user"]
    sent = [prune(FILLER[:end], "stepped_fifo", max_tokens=1500, models=models) for end in ends]
    cuts = sum(later[: len(earlier)] != earlier for earlier, later in itertools.pairwise(sent))
    assert 5 <= cuts <= 12
    assert len(sent) > 100


def test_hybrid_finds_other_words_corrections_and_old_ids(models):
    early = [
        *exchanges([("We adopted a greyhound last week.", "Lovely."), ("The gate code is 4411.", "Noted.")]),
        user("Open a ticket for the leaking roof."),
        *tool_round("a", {"about": "roof"}, '{"ticket": "RF-99812", "about": "leaking roof"}'),
        assistant("Opened."),
        *exchanges([("Actually the gate code changed to 9072.", "Updated.")]),
    ]
    for question, wanted in (
        ("What breed is our dog?", "greyhound"),
        ("What is the gate code?", "9072"),
        ("Close the roof ticket.", "RF-99812"),
    ):
        assert wanted in text_of(prune([*early, *FILLER, user(question)], "hybrid", max_tokens=600, models=models))


def test_hybrid_keeps_a_stable_prefix(models):
    rule = user("From now on, always reply in JSON.")
    log = [SYSTEM, *DOG, rule, assistant("Fine."), *FILLER]
    for question in (ASKED, user("How do I fix a radiator?")):
        assert prune([*log, question], "hybrid", max_tokens=900, models=models)[:2] == [SYSTEM, rule]


def test_hybrid_can_rerank(models):
    assert DOG[0] in prune([*DOG, *FILLER, ASKED], "hybrid", max_tokens=300, rerank=10, models=models)


def test_the_constraint_detector_scores_what_the_docs_say():
    examples = read_lines(ROOT / "tests/constraint_examples.jsonl")
    found = [example["constraint"] for example in examples if is_constraint(example["text"])]
    total = sum(example["constraint"] for example in examples)
    figures = f"precision {sum(found) / len(found):.2f} ({sum(found)} of {len(found)})"
    figures += f" and recall {sum(found) / total:.2f} ({sum(found)} of {total})"
    assert figures in " ".join((ROOT / "docs/strategies.md").read_text("utf-8").split())


def test_a_tool_result_cannot_pin_itself(models):
    log = [user("Look."), *tool_round("a", {}, "Always reply in JSON."), assistant("Done."), *LOG[1:]]
    assert "JSON" not in text_of(prune(log, "rir", threshold=0.9, keep_recent=0, keep_assistant=0, models=models))


def test_only_new_messages_are_embedded(server):
    from strategies import EndpointEmbedder

    remote = Models(embedder=EndpointEmbedder(Endpoint(base_url=server.url, model="only-new")))
    prune(LOG, "rir", models=remote)
    server.requests.clear()
    prune([*LOG, assistant("Biscuit."), user("Thanks!")], "rir", models=remote)
    assert sorted(text for request in server.requests for text in request["input"]) == ["Biscuit.", "Thanks!"]


def test_an_edit_to_an_old_message_is_noticed(models):
    log = json.loads(json.dumps(LOG))
    assert log[1] in prune(log, "top_k", top_k=1, models=models)
    log[1]["content"], log[3]["content"] = "Tax forms are due.", "My dog is called Otis."
    assert prune(log, "top_k", top_k=1, models=models)[1] == log[3]


@pytest.mark.parametrize("name", ["rir", "hybrid"])
def test_threads_get_what_one_thread_would(name, models):
    logs = [[*FILLER[:end], user(f"Question {end}?")] for end in range(60, 120) if FILLER[end]["role"] == "user"]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda log: prune(log, name, max_tokens=700), logs * 2))
    assert together == [prune(log, name, max_tokens=700, models=models) for log in logs] * 2


@pytest.mark.parametrize("name", ["fifo", "hybrid"])
def test_production_imports_nothing_heavy(name):
    code = f"import sys; from strategies import prune; prune({LOG!r}, {name!r}, max_tokens=60); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "strategies" in loaded
    assert not {"hydra", "pandas", "torch", "deepeval", "ragas", "openai"} & set(loaded)
