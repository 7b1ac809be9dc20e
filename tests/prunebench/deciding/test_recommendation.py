import re

import numpy as np
import pytest

import prunebench
from benchmarks.simulation import GOAL, simulated_run
from prunebench.deciding.goal import Goal
from prunebench.deciding.recommendation import recommend
from prunebench.deciding.rule import Verdict
from prunebench.deciding.scores import Values
from tests.helpers import agent_run, means, small_set


def test_the_recommendation(command):
    small_set("many.jsonl", 90)
    grid = [
        "answerer=none",
        "strategies=[top_k,sliding_window]",
        "grid.top_k.top_k=[1,3]",
        "grid.top_k.threshold=null",
        "grid.sliding_window.turns=2",
    ]
    ran = command("sweep", "data=many.jsonl", *grid, "out=run")
    assert "Use top_k top_k=1" in ran.out
    assert 'prune(messages, "top_k", top_k=1, threshold=None, breakpoints=True)' in ran.out
    overrides = next(line for line in ran.out.splitlines() if line.startswith("  strategy=")).split()
    assert command("gate", "run=run", *overrides).code == 0
    assert "nothing" not in ran.out
    assert (
        "Use sliding_window turns=2. The full history overflows" in command("report", "run=run", "context_limit=50").out
    )
    assert "takes at least 5 conversations" in command("sweep", "data=many.jsonl", *grid, "limit=4").out
    assert (
        "Do not prune"
        in command("sweep", "data=many.jsonl", "answerer=none", "strategy=sliding_window", "strategy.turns=2").out
    )


def chats(count, name="c"):
    return [{"id": f"{name}{number}", "messages": agent_run(8, seed=number, lines=20)} for number in range(count)]


def test_copies_and_snapshots_of_one_conversation_settle_nothing(sweep):
    log = agent_run(40, lines=5)
    snapshots = [
        {"id": "a", "messages": log[: at + 1]} for at, message in enumerate(log) if message["role"] == "assistant"
    ]
    for data in ([log] * 12, snapshots):
        run = sweep(data=data, strategy={"name": "mask_tool_results", "keep_last": 4}, objective="tokens")
        assert prunebench.gate(run=run).verdict.name == "INCONCLUSIVE"
        assert means(run, "full", "valid", "n_cases") == [41]


def test_the_split_rests_on_content_and_seed_and_not_on_names(sweep):
    def choosing(data, **settings):
        return sorted(int(id[1:]) for id in sweep(data=data, strategy="full", **settings).manifest["choosing"])

    assert choosing(chats(15)) == choosing(chats(15, name="z")[::-1])
    assert choosing(chats(15)) != choosing(chats(15), seed=1)


def test_a_mean_beyond_the_tolerance_never_passes_however_few_its_cases(sweep):
    def loses_one_quote_in_six(messages):
        is_hit = int(messages[1]["content"][13:-1]) % 6 == 0
        return [
            m | {"content": m["content"].replace("price", "prize")} if is_hit and m["role"] == "tool" else m
            for m in messages
        ]

    run = sweep(data=chats(12), strategy=loses_one_quote_in_six, objective="tokens")
    gate = prunebench.gate(run=run)
    assert means(run, "loses_one_quote_in_six", "quotes_kept") == [pytest.approx(5 / 6)]
    assert not gate.passed


def scores_with(bills, rereads=0.0):
    """One cell that loses no answer, and whose bill is this share of the full one in each of 60 conversations."""
    run = simulated_run(np.random.default_rng(0), 60, [0])
    run.metrics["correctness"].values[1] = run.metrics["correctness"].values[0]
    ones, each = np.ones(60), np.arange(60)
    for name, values in (("cost", bills), ("cost_with_rereads", np.add(bills, rereads))):
        run.metrics[name] = Values(np.array([ones, ones * values]), each, each, np.ones((2, 60), dtype=bool))
    return run


def test_the_choice_uses_the_bill_with_rereads():
    assert recommend(scores_with(0.9), Goal()).kind == "use"
    assert recommend(scores_with(0.9, rereads=0.3), Goal()).kind == "do not prune"


def test_a_saving_whose_interval_holds_zero_is_not_recommended():
    assert recommend(scores_with(np.tile([0.2, 1.7], 30)), Goal()).kind == "cannot tell"


def test_cells_are_confirmed_from_safe_to_cheap_up_to_the_first_that_does_not_pass():
    advice = [
        recommend(simulated_run(np.random.default_rng(seed), 150, [0, 0.005, 0.02, 0.2]), GOAL) for seed in range(10)
    ]
    for each in advice:
        verdicts = [outcome.verdict for outcome in each.tested.values()]
        assert list(each.tested) == sorted(each.tested)
        assert set(verdicts[:-1]) <= {Verdict.PASS}
    assert any(len(each.tested) > 1 for each in advice)
    assert 4 not in {each.row for each in advice}


def test_cannot_tell_gives_no_saving_and_no_line(sweep, capsys):
    run = sweep(data=chats(3), strategy={"name": "mask_tool_results", "keep_last": 2}, objective="tokens")
    printed = capsys.readouterr().out
    assert run.recommendation.outcome == "cannot_tell"
    assert not [word for word in ("prune(", "Saves", "$") if word in printed]
    assert not {"python", "saving", "strategy"} & run.recommendation.keys()


def test_the_tolerance_that_it_offers_is_the_least_that_gives_a_recommendation(command):
    small_set("few.jsonl", 12)
    job = "data=few.jsonl", "answerer=none", "strategy=top_k", "strategy.top_k=1", "out=run"
    offered = float(re.search(r"give tolerance=(0\.\d+)", command("sweep", *job).out)[1])
    assert "Use top_k" in command("report", "run=run", f"tolerance={offered}").out
    assert "cannot tell" in command("report", "run=run", f"tolerance={offered - 0.01:.2f}").out
