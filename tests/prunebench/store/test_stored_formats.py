"""What a release stored opens whole. The files in tests/stored are never written again."""

import json
import re
import shutil
from pathlib import Path

import openai
import pytest

import prunebench
from benchmarks.scripted_server import completion
from golden_datasets import load
from prunebench.models.cache import DiskCache, through_cache
from prunebench.models.embedder import LocalEmbedder
from tests import own_functions
from tests.helpers import ROOT, summary

RELEASES = ["1", "2", "3", "4"]
WINDOW = ["data=golden.jsonl", "strategy=sliding_window"]
ANSWER_SCORES = "faithfulness, answer_relevancy and correctness"


@pytest.fixture(autouse=True)
def stored(command):
    """The first release's files also stand at the top, since the later ones were made from its golden set."""
    shutil.copytree(ROOT / "tests/stored/1", ".", dirs_exist_ok=True)
    shutil.copytree(ROOT / "tests/stored", ".", dirs_exist_ok=True)


@pytest.fixture
def as_stored(server, monkeypatch):
    """The endpoint that the samples name. Its calls go to the scripted server, whose port is never the same."""
    client = openai.OpenAI
    monkeypatch.setattr(openai, "OpenAI", lambda **settings: client(**settings | {"base_url": server.url}))
    return ["endpoint.base_url=http://localhost/v1", "endpoint.model=scripted"]


def piece_of(page, name):
    return json.loads(re.search(f'<script type="application/json" id="{name}">(.*?)</script>', page)[1])


def test_a_golden_set():
    probe = load("golden.jsonl")[1].probes[1]
    assert (probe.question, probe.references, probe.evidence) == ("Which city do I live in?", ("Oslo",), (3,))


@pytest.mark.parametrize("release", RELEASES[1:])
def test_a_drafted_golden_set_keeps_its_recorded_steps(release):
    (probe,) = load(f"{release}/drafted.jsonl")[-1].probes
    assert (probe.question, probe.position, probe.evidence) == (None, 5, (0,))
    assert re.fullmatch(r"A-\d417", probe.state[0][0], re.IGNORECASE)


@pytest.mark.parametrize("release", RELEASES)
def test_a_run_folder_shows_its_old_scores(release, command):
    assert command("report", f"run={release}/run", "out=again").code == 0
    stored, again = (summary(run).set_index(["strategy", "params", "metric"]) for run in (f"{release}/run", "again"))
    for column in ("mean", "n_cases", "n_unscored"):
        assert list(again.loc[stored.index, column]) == pytest.approx(list(stored[column]), nan_ok=True)


@pytest.mark.parametrize(
    ("release", "metric"), [("1", "evidence_recall"), ("2", "state_kept"), ("3", "faithfulness"), ("4", "faithfulness")]
)
def test_its_page_says_which_scores_are_of_an_earlier_version(release, metric):
    page = prunebench.report(run=f"{release}/run").report.read_text("utf-8")
    assert f"This run has an earlier version of {metric}" in page


@pytest.mark.parametrize(
    ("run", "row", "lost"),
    [
        ("1/run", 1, "My dog is called Pepper."),
        ("2/lossy-run", 1, "My order is A-1417"),
        ("3/run", 1, "My dog is called Pepper."),
        ("4/run", 2, "My order is A-5417"),
    ],
)
def test_its_page_has_the_cases_with_their_lost_messages(run, row, lost):
    page = prunebench.report(run=run).report.read_text("utf-8")
    *_, last_case = piece_of(page, f"cell-{row}")["cases"].values()
    (loss,) = last_case["losses"]
    assert "".join(loss["excerpt"]).startswith(lost)
    assert loss["why"]


def test_the_settings_that_an_old_search_dropped_are_only_screened():
    run = prunebench.report(run="4/run")
    *_, screened = run.report.read_text("utf-8").partition("Only screened, on a sample")
    assert "sliding_window turns=2" in screened
    assert run.recommendation.outcome == "do_not_prune"
    assert "PASS" not in set(run.summary.verdict)


def test_a_baseline(command):
    gate = ["data=golden.jsonl", "answerer=none", "strategy=sliding_window", "baseline=baseline.json"]
    assert [command("gate", *gate, f"strategy.turns={turns}").code for turns in (6, 2)] == [0, 3]


@pytest.mark.parametrize(
    ("name", "job", "code"),
    [
        ("media", "data=media.jsonl answerer=none strategy=sliding_window", 0),  # it prunes nothing
        ("media", "data=media.jsonl answerer=none strategy=sliding_window strategy.turns=1", 4),  # no score is held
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


def test_a_baseline_of_version_2_cannot_pass_once_all_its_scores_have_changed(command):
    gate = ["data=2/runs.jsonl", "answerer=none", "baseline=2/baseline.json"]
    ran = command("gate", *gate, "strategy=mask_tool_results")
    assert ran.code == 4
    assert "state_kept and quotes_kept. To gate on that, run the same command with update_baseline=true" in ran.said
    assert command("gate", *gate, "strategy=empty").code == 3


@pytest.mark.parametrize(
    ("baseline", "answerer"),
    [("3/baseline.json", "local"), ("4/baseline.json", "local"), ("4/endpoint-baseline.json", "endpoint")],
)
def test_a_baseline_gates_on_the_evidence_and_names_its_answer_scores(baseline, answerer, command, as_stored):
    gate = [*WINDOW, f"baseline={baseline}", f"answerer={answerer}", *as_stored]
    ran = command("gate", *gate, "strategy.turns=6")
    assert ran.code == 0, ran.out + ran.err
    assert f"Not held: the baseline has an earlier version of {ANSWER_SCORES}." in ran.said
    assert command("gate", *gate, "strategy.turns=2", "rule=point", "out=worse").code == 3
    assert json.loads(Path("worse/gate.json").read_text())["metric"] == "evidence_recall"


def test_a_baseline_holds_the_agents_actions_when_a_function_changes_under_its_name(
    command, as_stored, server, monkeypatch
):
    def model(request):
        call = {"name": "give_up" if "'gone'" in str(request) else "look_up", "arguments": "{}"}
        return completion(None, "tool_calls", tool_calls=[{"id": "1", "type": "function", "function": call}])

    def flattened(messages):
        return [message | {"content": "gone"} if message["role"] == "tool" else message for message in messages]

    server.script = model
    gate = ["data=2/runs.jsonl", "answerer=actions", *as_stored, "baseline=4/actions-baseline.json", "cache=calls"]
    gate += ["strategy=custom", "strategy.function=tests.own_functions.flattened"]
    assert command("gate", *gate).code == 0
    monkeypatch.setattr(own_functions, "flattened", flattened)
    assert command("gate", *gate, "out=changed").code == 3
    assert json.loads(Path("changed/gate.json").read_text())["metric"] == "same_action"


def test_an_old_baseline_on_edited_data_says_how_to_write_it_again(command):
    ran = command("gate", *WINDOW, "strategy.turns=6", "baseline=4/baseline.json", "limit=1")
    assert ran.code == 1
    assert "update_baseline=true and the setting that it holds (sliding_window turns=6)" in ran.err


@pytest.mark.parametrize("release", ["3", "4"])
def test_a_hooks_log(release):
    assert prunebench.compare(data=f"{release}/pruning.jsonl")["cost_ratio"] == pytest.approx(0.5, abs=0.01)


def test_the_local_vectors_in_a_cache_are_used(monkeypatch):
    monkeypatch.setattr(LocalEmbedder, "_compute", lambda *arguments, **more: pytest.fail("it was embedded again"))
    assert LocalEmbedder(DiskCache(Path("3/cache"))).vector("My dog is called Biscuit.").shape == (384,)


@pytest.mark.parametrize("release", RELEASES)
def test_an_endpoints_replies_and_vectors_in_a_cache_are_used(release, command, as_stored, server):
    job = ["data=golden.jsonl", "limit=1", "probes=1", "strategy=top_k", "strategy.top_k=1", *as_stored]
    job += ["answerer=endpoint", "judge=local", "embedder=endpoint", "embedder.model=scripted"]
    assert command("sweep", *job, f"cache={release}/endpoint-cache", "out=cached").code == 0
    assert not server.requests
    assert command("sweep", *job, "cache=empty", "out=afresh").code == 0
    assert {"input" in request for request in server.requests} == {True, False}
    assert summary("cached").equals(summary("afresh"))
