"""What a chat team needs of the pruners: follow-ups, long messages, other languages and its own summary prompt."""

import re
from pathlib import Path

import pytest

import prunebench
from benchmarks.scripted_server import completion, schema_of
from tests.helpers import assistant, exchanges, golden_set, means, small_talk, user


def test_hybrid_takes_the_subject_of_a_follow_up_from_the_last_turn(models):
    fact = exchanges([("My cat Pilchard is allergic to chicken, the vet told me.", "I will remember that.")])
    lead = exchanges([("I need to buy new food for my cat Pilchard.", "Sure, I can help you choose cat food.")])
    history = [*small_talk(10), *fact, *small_talk(50), *lead, user("Fine, which would you suggest?")]
    assert "allergic" in str(prunebench.prune(history, "hybrid", max_tokens=200, models=models))


def test_hybrid_keeps_a_list_that_a_follow_up_points_to_a_few_turns_later(models):
    offer = exchanges([("Which evening classes are there?", "Pottery, bookbinding and life drawing.")])
    asides = exchanges([("I keep rushing when I brew green tea.", "Go slowly."), ("And my bread is slow.", "Wait.")])
    history = [*small_talk(60), *offer, *asides, user("Remind me, which was the second?")]
    assert "bookbinding" in str(prunebench.prune(history, "hybrid", max_tokens=200, models=models))


def test_top_k_reads_a_long_turn_to_its_end(models):
    minutes = "The committee talked about paint, and agreed on nothing. " * 400 + "The boathouse code is 7316. " * 30
    history = [user(minutes), assistant("Read."), user("Which code opens the shed?"), assistant("I do not know.")]
    history += [*small_talk(2), user("What is the boathouse code?")]
    assert "7316" in str(prunebench.prune(history, "top_k", top_k=1, models=models))


@pytest.mark.slow
def test_chats_in_another_language_get_the_multilingual_embedder(sweep):
    run = sweep(data="korean", limit=1, strategy={"name": "top_k", "top_k": 1}, context_limit=3000)
    assert "paraphrase-multilingual" in run.recommendation.python


def test_the_embedder_is_chosen_by_the_language_of_the_chats(sweep):
    said = exchanges([("Ich bin allergisch gegen Erdnüsse, und meine Schwester wohnt in München.", "Verstanden.")])
    german, english = (sweep(data=[log], strategy="full") for log in (said, small_talk(2)))
    assert "multilingual" in german.manifest["setting"]["models"]["embedder"]
    assert not english.manifest["setting"]["models"]


def test_a_summary_prompt_that_keeps_exact_values_passes_the_gate_and_one_that_drops_them_fails(
    command, server, at_server
):
    def model(request):
        prompt = request["messages"][-1]["content"]
        orders = re.findall(r"A-\d+", str(request["messages"]))
        if prompt.startswith("Keep values"):
            return completion(f"Order {orders[0]}.")
        if prompt.startswith("Be brief"):
            return completion("An order.")
        return completion(orders[0] if orders else "I don't know.")

    def chat(number):
        said = [user(f"My order is A-{number}00."), assistant("Noted."), *small_talk(12)]
        return said, [{"question": "Which order is mine?", "reference": f"A-{number}00"}]

    server.script = lambda request: None if schema_of(request) else model(request)
    Path("exact.txt").write_text("Keep values.\n\n[HISTORY]")
    Path("brief.txt").write_text("Be brief.")
    job = [
        f"data={golden_set('set.jsonl', map(chat, range(6)))}",
        *at_server,
        "summariser=endpoint",
        "answerer=endpoint",
    ]
    grid = [
        "grid.summarize.trigger_tokens=100",
        "grid.summarize.summary_tokens=10",
        "grid.summarize.prompt=[exact.txt,brief.txt]",
    ]
    command("sweep", *job, "strategies=[summarize]", *grid, "objective=tokens", "out=run")
    assert means("run", "summarize", "correctness") == [1, 0]
    assert re.search(r'"Times summarised":{"\w[^"]*":\[0,1,2,3,4,5\]}', Path("run/report.html").read_text("utf-8"))
    gate = ["run=run", "rule=point", "strategy=summarize"]
    assert [command("gate", *gate, f"strategy.prompt={name}.txt").code for name in ("exact", "brief")] == [0, 3]


def test_the_bill_says_that_a_users_own_calls_are_not_in_it(command, small):
    own = ["strategy=custom", "strategy.function=tests.own_functions.unchanged"]
    assert "those calls are not in its bill" in command("sweep", f"data={small}", "answerer=none", *own).out
