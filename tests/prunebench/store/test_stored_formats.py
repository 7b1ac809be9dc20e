"""What a release stored opens whole. The files in tests/stored are never written again."""

import json
import shutil
from pathlib import Path

import pytest

import prunebench
from golden_datasets import load
from prunebench.models.cache import DiskCache, through_cache
from prunebench.models.embedder import LocalEmbedder
from tests.helpers import ROOT, means, summary


@pytest.fixture(autouse=True)
def stored(command):
    shutil.copytree(ROOT / "tests/stored/1", ".", dirs_exist_ok=True)


def test_a_golden_set():
    probe = load("golden.jsonl")[1].probes[1]
    assert (probe.question, probe.references, probe.evidence) == ("Which city do I live in?", ("Oslo",), (3,))


def test_a_run_folder(command):
    assert command("report", "run=run").code == 0
    assert means("run", "sliding_window", "evidence_recall") == [0.5]
    assert means("run", "full", "cost")[0] > 0
    assert "My dog is called Pepper." in Path("run/report.html").read_text("utf-8")


def test_a_baseline(command):
    gate = ["data=golden.jsonl", "answerer=none", "strategy=sliding_window", "baseline=baseline.json"]
    assert [command("gate", *gate, f"strategy.turns={turns}").code for turns in (6, 2)] == [0, 3]


@pytest.mark.parametrize(
    ("name", "job", "code"),
    [
        ("media", "data=media.jsonl answerer=none strategy=sliding_window", 4),  # its one score has changed
        ("judged", "data=golden.jsonl strategy=sliding_window strategy.turns=6", 0),
        ("default", "answerer=none strategy=hybrid strategy.max_tokens=2000", 0),
    ],
)
def test_baselines_on_images_with_the_local_judge_and_on_the_default_data(name, job, code, command):
    ran = command("gate", *job.split(), f"baseline={name}-baseline.json")
    assert ran.code == code, ran.out + ran.err


def test_a_cache():
    (found,) = through_cache(DiskCache(Path("cache")), "a model", ["an input"], lambda missing: [b"computed again"])
    assert found.value == b"its result"


@pytest.mark.parametrize(
    ("file", "field", "arguments"),
    [
        ("run/manifest.json", "format_version", ["report", "run=run"]),
        ("baseline.json", "prunebench_baseline", ["gate", "run=run", "baseline=baseline.json"]),
    ],
)
def test_a_newer_version_is_refused(file, field, arguments, command):
    Path(file).write_text(json.dumps({**json.loads(Path(file).read_text()), field: 99}))
    assert "newer prunebench" in command(*arguments).err


@pytest.fixture
def second(command):
    shutil.copytree(ROOT / "tests/stored/2", "2")
    return ["data=2/runs.jsonl", "answerer=none", "baseline=2/baseline.json"]


def test_a_run_folder_of_version_2_shows_its_old_scores(second, command):
    stored = summary("2/run")
    assert command("report", "run=2/run", "out=again").code == 0
    again = summary("again").set_index(["strategy", "metric"])["mean"]
    assert [again[key] for key in zip(stored.strategy, stored.metric, strict=True)] == pytest.approx(
        list(stored["mean"])
    )
    assert "earlier version of state_kept" in Path("again/report.html").read_text("utf-8")


def test_a_baseline_of_version_2_cannot_pass_once_all_its_scores_have_changed(second, command):
    ran = command("gate", *second, "strategy=mask_tool_results")
    assert ran.code == 4
    assert "state_kept, quotes_kept. To gate on them again, run the same command with update_baseline=true" in ran.out
    assert command("gate", *second, "strategy=empty").code == 3


@pytest.fixture
def third(command):
    shutil.copytree(ROOT / "tests/stored/3", "3")


def test_a_run_folder_of_version_3_shows_its_old_scores(third, command):
    stored = summary("3/run")
    assert command("report", "run=3/run", "out=again").code == 0
    assert list(summary("again")["mean"]) == pytest.approx(list(stored["mean"]))
    assert "earlier version of faithfulness" in Path("again/report.html").read_text("utf-8")


def test_a_baseline_of_version_3_gates_without_the_scores_of_its_answerer(third, command):
    gate = ["data=golden.jsonl", "strategy=sliding_window", "baseline=3/baseline.json"]
    ran = command("gate", *gate, "strategy.turns=6")
    assert ran.code == 0
    assert "faithfulness, answer_relevancy, correctness. To gate on them again" in ran.out
    assert command("gate", *gate, "strategy.turns=2").code == 3


def test_a_hooks_log(third):
    assert prunebench.compare(data="3/pruning.jsonl")["cost_ratio"] == pytest.approx(0.5, abs=0.01)


def test_the_vectors_in_a_cache_are_used(third, monkeypatch):
    monkeypatch.setattr(LocalEmbedder, "_compute", lambda *arguments, **more: pytest.fail("it was embedded again"))
    assert LocalEmbedder(DiskCache(Path("3/cache"))).vector("My dog is called Biscuit.").shape == (384,)
