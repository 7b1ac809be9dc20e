import json
from pathlib import Path

import pytest

from tests.helpers import assistant, means, public, read_lines, summary, tool_round, user, write_lines

FAST = ["answerer=none", "strategies=[fifo]", "grid.fifo.max_tokens=[60]"]


@pytest.mark.plots
def test_the_main_job_with_real_models(command, small):
    job = [f"data={small}", "limit=3", "strategies=[top_k,llm_prompt,empty,oracle]"]
    job += [
        "grid.top_k.top_k=[0,2]",
        "grid.top_k.threshold=[null,0.95]",
        "grid.llm_prompt.max_turns=1",
        "replay_requests=2",
    ]
    ran = command("sweep", *job, "out=run")
    assert ran.code == 0
    assert ran.out.splitlines()[-1] == "Report: run/report.html"
    for metric in ("faithfulness", "answer_relevancy", "correctness", "evidence_recall"):
        assert means("run", "full", metric)[0] > 0.7
        assert means("run", "empty", metric) == [1 if metric == "faithfulness" else 0]
    assert means("run", "oracle", "correctness") >= means("run", "full", "correctness")
    assert means("run", "top_k", "evidence_recall") == [0, 0, 1, 0]
    assert means("run", "llm_prompt", "evidence_recall") == [1]
    assert means("run", "llm_prompt", "pruner_tokens")[0] > 0
    assert {"top_k_by_threshold.png", "top_k_by_top_k.png", "top_k_by_top_k.svg"} <= {
        p.name for p in Path("run/plots").iterdir()
    }
    manifest = json.loads(Path("run/manifest.json").read_text())
    assert manifest["format_version"] == 5
    assert manifest["models"]["judge"] == "rules on the reader's phrases"
    assert manifest["data"]["hash"]


def test_a_cold_cache_gives_the_same_scores(command, small):
    job = [f"data={small}", "limit=1", "strategy=top_k", "strategy.top_k=1"]
    for name in ("one", "two"):
        command("sweep", *job, f"out={name}", f"cache={name}-cache")
    assert summary("one").equals(summary("two"))


@pytest.mark.slow
def test_top_k_agrees_with_the_reference_on_locomo(command):
    grid = [
        "grid.top_k.top_k=[3,5,10,50]",
        "grid.top_k.threshold=null",
        "grid.top_k.granularity=message",
        "grid.top_k.keep_recent=0",
    ]
    command(
        "sweep",
        f"data={public('locomo/locomo10.json')}",
        "answerer=none",
        "strategies=[top_k]",
        *grid,
        "replay_requests=2",
        "out=run",
    )
    assert means("run", "top_k", "evidence_recall") == pytest.approx([0.360, 0.434, 0.521, 0.751], abs=0.03)
    assert (
        command(
            "gate",
            f"data={public('locomo/locomo10.json')}",
            "answerer=none",
            "strategy=rir",
            "strategy.threshold=0.65",
            "replay_requests=2",
        ).code
        == 3
    )


def test_logs_with_no_labels_are_enough(command):
    found = tool_round("a", {"name": "Ann"}, '{"order": "ZX-4471"}')
    log = [
        user("I am Ann."),
        *found,
        assistant("Found you."),
        user("Cancel it."),
        *tool_round("b", {"order": "ZX-4471"}, "ok"),
    ]
    write_lines("logs.jsonl", [{"traj": log}])
    assert command("sweep", "data=logs.jsonl", "answerer=none", "strategies=[empty]", "out=run").code == 0
    assert means("run", "full", "state_kept") == [1]
    assert means("run", "empty", "state_kept") == [0]


def test_an_earlier_run_is_never_overwritten(command, small):
    for _ in range(2):
        command("sweep", f"data={small}", *FAST)
    first, _ = sorted(Path("runs").iterdir())
    before = (first / "cases.jsonl").read_bytes()
    ran = command("sweep", f"data={small}", *FAST, f"out={first}")
    assert ran.code == 1
    assert "never overwritten" in ran.err
    assert (first / "cases.jsonl").read_bytes() == before


def test_probes_are_a_seeded_sample(command):
    def sample(seed):
        command("sweep", "data=support", "limit=2", "probes=3", "answerer=none", "strategy=full", f"seed={seed}")
        return [case["probe"] for case in read_lines(max(Path("runs").iterdir()) / "cases.jsonl")]

    assert sample(0) == sample(0) != sample(1)
    assert len(sample(0)) == 6


@pytest.mark.parametrize(("function", "reason"), [("raises", "raised KeyError"), ("rubbish", "did not return a list")])
def test_a_pruner_that_fails_on_every_case_is_an_error(function, reason, command, small):
    ran = command(
        "sweep",
        f"data={small}",
        "answerer=none",
        "strategy=custom",
        f"strategy.function=tests.own_functions.{function}",
        "out=run",
    )
    assert ran.code == 1
    assert reason in ran.err
    assert ran.said.startswith("Try other settings.")
    assert means("run", "custom", "evidence_recall", "n_unscored") == [12]
    assert command("gate", "run=run").code == 1


def test_a_users_own_application_answers(command, small):
    command(
        "sweep",
        f"data={small}",
        "answerer=custom",
        "answerer.function=tests.own_functions.first_words",
        "strategy=empty",
        "limit=1",
        "out=run",
    )
    assert means("run", "full", "contains_answer") == [0.5]
    assert means("run", "empty", "contains_answer") == [0]


def test_a_run_of_controls_alone_blames_no_setting(sweep, small):
    assert sweep(data=small, strategy="full").recommendation.outcome == "do_not_prune"
