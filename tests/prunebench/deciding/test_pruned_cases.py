"""A verdict is about what was pruned."""

import json
import re
from pathlib import Path

import pytest

import prunebench
from golden_datasets import load
from tests.helpers import assistant, golden_set, means, small_set, small_talk, user

WINDOW = {"name": "sliding_window", "turns": 6}


def chat(number, turns, kind="question"):
    said = [user(f"My order is A-{number}00, placed by customer {number} of the shop."), assistant("Noted.")]
    return [*said, *small_talk(turns)], [{"question": "Which order is mine?", "evidence": [0], "kind": kind}]


@pytest.fixture
def mostly_short(command):
    return golden_set("chats.jsonl", [chat(number, 1 if number < 190 else 8) for number in range(198)])


def test_short_chats_do_not_dilute_the_loss_of_the_long_ones(sweep, mostly_short):
    gate = prunebench.gate(run=sweep(data=mostly_short, strategy=WINDOW))
    assert gate.verdict.name == "FAIL"
    assert "Of 8 questions, 8 had all their facts with no pruning, and 0 now." in gate.sentence
    assert "It loses 100% of the facts" in gate.notes[0]
    assert "It prunes 8 of 198 chats." in gate.notes
    assert json.loads((gate.folder / "gate.json").read_text())["cases_worse"] == 8
    assert 'lost message 1: "My order is A-19000' in (gate.folder / "gate.md").read_text()


def test_nor_do_they_against_a_baseline_whose_verdict_opens_the_report(command, mostly_short):
    job = [f"data={mostly_short}", "answerer=none", "strategy=sliding_window", "baseline=baseline.json"]
    command("gate", *job, "strategy.turns=20", "update_baseline=true")
    assert command("gate", *job, "strategy.turns=6", "out=run").code == 3
    page = Path("run/report.html").read_text("utf-8")
    assert re.search(r"<h1.*>FAIL</span> This change loses what it needs", page)
    assert "Of 8 questions, 8 had all their facts at the baseline, and 0 now." in page


def test_a_setting_that_prunes_nothing_passes_and_says_so(sweep, small):
    gate = prunebench.gate(run=sweep(data=small, strategy={"name": "sliding_window", "turns": 50}, limit=2))
    assert gate.passed
    assert "It pruned nothing" in gate.sentence


def test_pruning_only_where_there_is_no_probe_is_no_pass(sweep):
    data = golden_set("set.jsonl", [*(chat(number, 1) for number in range(30)), (chat(99, 12)[0], [])])
    assert prunebench.gate(run=sweep(data=data, strategy=WINDOW)).verdict.name == "INCONCLUSIVE"


def test_a_kind_of_probe_that_loses_far_more_is_named(sweep):
    def with_a_recent_fact(number):
        said, probes = chat(number, 8, "early")
        return said, [*probes, *[{"question": "And the cactus?", "evidence": [len(said) - 1], "kind": "recent"}] * 3]

    run = sweep(data=golden_set("set.jsonl", map(with_a_recent_fact, range(8))), strategy=WINDOW)
    named = 'it loses 100% of the facts that the questions need on the kind "early", and 0% on the rest.'
    assert named in " ".join(prunebench.gate(run=run).notes)


def test_a_baseline_whose_metrics_have_all_changed_is_inconclusive(command, small):
    job = [f"data={small}", "answerer=none", "strategy=custom", "strategy.function=tests.own_functions.spaced"]
    command("gate", *job, "baseline=baseline.json", "update_baseline=true")
    stored = json.loads(Path("baseline.json").read_text())
    Path("baseline.json").write_text(json.dumps(stored | {"metric_versions": {}}))
    ran = command("gate", *job, "baseline=baseline.json")
    assert ran.code == 4
    assert "Next step: Write the baseline again, with update_baseline=true" in ran.said


def test_a_reply_needs_the_names_and_uncommon_words_that_its_request_lacks(sweep):
    log = [user("I am Priya Raman, of Alderney Street, and I am allergic to sesame."), assistant("Thank you.")]
    log += [*small_talk(3), user("Is order A-4471 safe for me?")]
    log += [assistant("Yes, Priya. Order A-4471 has no sesame, and it goes to Alderney Street today.")]
    assert {value for (value,) in load([log])[0].probes[-1].state} == {"Priya", "sesame", "Alderney"}
    assert means(sweep(data=[log], strategy="empty"), "empty", "state_kept") == [0]


def test_under_a_context_limit_the_best_that_fits_is_recommended(sweep, capsys):
    too_long = [*chat(50, 8)[0], user("Read this: " + "word " * 400), assistant("Read.")]
    data = golden_set("set.jsonl", [*(chat(number, 20) for number in range(3)), (too_long, chat(50, 8)[1])])
    fitting = [{"name": name, "max_tokens": 150} for name in ("stepped_fifo", "hybrid")]
    advice = sweep(data=data, strategies=fitting, context_limit=150).recommendation
    assert (advice.outcome, advice.strategy) == ("recommend", "hybrid")
    assert 'prune(messages, "hybrid", max_tokens=150' in advice.python
    assert "No setting can fit 1 request in the context limit" in capsys.readouterr().out


def test_where_a_judge_scores_a_real_model_evidence_recall_only_informs(sweep, server):
    def in_other_words(messages):
        if len(messages) < 6:
            return messages
        pet, town = (messages[index]["content"].split()[-1] for index in (1, 3))
        return [messages[0], user(f"Pet: {pet} Town: {town}"), messages[-1]]

    def answer(messages):
        wanted = r"(?:called|Pet:) (\w+)\." if "dog" in messages[-1]["content"] else r"(?:in|Town:) (\w+)\."
        return re.search(wanted, str(messages))[1]

    job = {"data": small_set("set.jsonl", 60), "strategy": in_other_words, "objective": "tokens"}
    run = sweep(**job, answerer=answer, judge="deepeval", endpoint={"base_url": server.url, "model": "scripted"})
    assert means(run, "in_other_words", "evidence_recall", "n_unscored") == [120]
    assert prunebench.gate(run=run).passed
    assert prunebench.gate(run=sweep(**job)).record["standing"] == "needs a model"
