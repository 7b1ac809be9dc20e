import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from runners.shell import CONF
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
    assert ran.code == 0 and ran.out.splitlines()[-1] == "Report: run/report.html"
    for metric in ("faithfulness", "answer_relevancy", "correctness", "evidence_recall"):
        assert means("run", "full", metric)[0] > 0.7
        assert means("run", "empty", metric) == [0]
    assert means("run", "oracle", "correctness") >= means("run", "full", "correctness")
    assert means("run", "top_k", "evidence_recall") == [0, 0, 1, 0]
    assert means("run", "llm_prompt", "evidence_recall") == [1] and means("run", "llm_prompt", "pruner_tokens")[0] > 0
    assert {"top_k-threshold.png", "top_k-top_k.png", "top_k-top_k.svg"} <= {
        p.name for p in Path("run/plots").iterdir()
    }
    manifest = json.loads(Path("run/manifest.json").read_text())
    assert (
        manifest["format_version"] == 2 and manifest["models"]["judge"].startswith("local") and manifest["data"]["hash"]
    )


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
    assert means("run", "full", "state_kept") == [1] and means("run", "empty", "state_kept") == [0.5]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["data=nowhere.json"], "nowhere.json does not exist"),
        (["strategies=[fifoo]"], "did you mean fifo"),
        (["strategy=nothing"], "fifo"),
        (["grid.rir.treshold=[0.3]"], "did you mean threshold"),
        (["grid.rir.threshold=[0.3,7]"], "less than or equal to 1"),
        (["limit=0"], "limit=0 is not valid"),
        (["limt=1"], "did you mean limit"),
        (["tolerance=5"], "such as 0.05"),
        (["strategies=[rir]", "embedder.model=."], "has no config.json"),
        (["strategy=custom"], "function is required"),
        (["strategy=llm_prompt", "strategy.style=plan"], "pruner=endpoint"),
    ],
)
def test_bad_input_gives_one_message_and_no_run(overrides, message, command):
    ran = command("sweep", "answerer=none", *overrides)
    assert ran.code == 1 and message in ran.err and not Path("runs").exists()


def test_an_earlier_run_is_never_overwritten(command, small):
    for _ in range(2):
        command("sweep", f"data={small}", *FAST)
    first, _ = sorted(Path("runs").iterdir())
    before = (first / "cases.jsonl").read_bytes()
    ran = command("sweep", f"data={small}", *FAST, f"out={first}")
    assert ran.code == 1 and "never overwritten" in ran.err and (first / "cases.jsonl").read_bytes() == before


def test_a_terminal_that_knows_only_ascii(small, cache, tmp_path):
    job = [sys.executable, "-m", "runners.sweep", f"data={small}", *FAST, f"cache={cache}", f"out={tmp_path / 'run'}"]
    ran = subprocess.run(job, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True, text=True)
    assert ran.returncode == 0 and ran.stdout.endswith("report.html\n"), ran.stderr


def test_probes_are_a_seeded_sample(command):
    def sample(seed):
        command("sweep", "data=support", "limit=2", "probes=3", "answerer=none", "strategy=full", f"seed={seed}")
        return [case["probe"] for case in read_lines(max(Path("runs").iterdir()) / "cases.jsonl")]

    assert sample(0) == sample(0) != sample(1) and len(sample(0)) == 6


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
    assert ran.code == 1 and reason in ran.err and "Do not prune" not in ran.out
    assert means("run", "custom", "evidence_recall", "n_unscored") == [12] and command("gate", "run=run").code == 1


def test_a_users_own_application_answers(command, small):
    command(
        "sweep",
        f"data={small}",
        "answerer=custom",
        "answerer.function=tests.own_functions.first_words",
        "strategy=empty",
        "out=run",
    )
    assert means("run", "full", "correctness") == [0.5] and means("run", "empty", "abstention_rate") == [1]


def test_check_finds_the_smallest_invalid_history(command):
    ran = command("check", "strategy=langchain_trim", "histories=90")
    assert ran.code == 3 and "Orphaned tool result" in ran.out
    assert int(ran.out.partition("smallest such history has ")[2].split()[0]) <= 5
    assert (
        command("check", "strategy=custom", "strategy.function=tests.own_functions.last_three", "histories=30").code
        == 3
    )
    assert (
        command("check", "strategy=custom", "strategy.function=tests.own_functions.unchanged", "histories=30").code == 0
    )
    assert command("check", "strategy=stepped_fifo", "histories=30").code == 0


@pytest.mark.parametrize(
    "choice",
    [f"{p.parent.name}={p.stem}" for group in ("prices", "endpoint", "grid") for p in (CONF / group).glob("*.yaml")],
)
def test_every_shipped_config_loads(choice, command, small):
    endpoint = ["endpoint.model=any", "endpoint.base_url=http://127.0.0.1:1/v1"]
    ran = command("sweep", f"data={small}", "answerer=none", choice, *endpoint, "dry_run=true")
    assert ran.code == 0 and "0 calls" in ran.out


def test_a_users_config_is_used_and_never_hidden(command, small):
    Path("own/grid").mkdir(parents=True)
    Path("own/grid/mine.yaml").write_text("sliding_window: {turns: [3]}")
    assert "turns=3" in command("sweep", "--config-dir", "own", "grid=mine", f"data={small}", "answerer=none").out
    Path("own/grid/default.yaml").write_text("")
    assert "rename it" in command("sweep", "--config-dir", "own").err


@pytest.mark.parametrize("name", ["sweep", "gate", "report", "prune", "check", "golden", "calibrate"])
def test_help_has_examples_and_imports_nothing_slow(name):
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", f"runners.{name}", "--help"], capture_output=True, text=True
    )
    assert f"prunebench {name}" in ran.stdout and "numpy" not in ran.stderr
