import json
import random
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

from benchmarks.scripted_server import ScriptedServer, completion, failure, schema_of
from strategies import Strategy
from strategies.controls import Full
from strategies.summarize import Summarize
from tests.helpers import CASES, golden_set, means, read_lines, summary, user

KEY = "sk-test-4f9a8b7c6d5e4f3a2b1c"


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


def test_a_passing_fault_is_retried(command, job, server):
    attempts = Counter()

    def script(request):
        attempts[json.dumps(request)] += 1
        return {1: failure(429), 2: completion("")}.get(attempts[json.dumps(request)])

    server.script = script
    command("sweep", *job, "judge=deepeval", "limit=1", "out=run")
    assert summary("run").n_unscored.sum() == 0
    assert set(attempts.values()) == {3}


def test_killed_and_started_again_it_repeats_only_calls_in_flight(command, job, server, tmp_path):
    job = [*job, "judge=deepeval", "endpoint.concurrency=2"]
    command("sweep", *job, "out=whole", "cache=other")
    needed, halfway = len(server.requests), threading.Event()
    server.requests.clear()
    server.latency, server.script = 0.02, lambda request: halfway.set() if len(server.requests) > needed / 2 else None
    process = subprocess.Popen([sys.executable, "-m", "runners.sweep", *job], cwd=tmp_path)
    assert halfway.wait(120)
    process.kill()
    process.wait()
    (folder,) = Path("runs").iterdir()
    with (folder / "cases.jsonl").open("a") as file:
        file.write('{"conversation": "cut sh')
    assert "is unfinished" in command("report", f"run={folder}").out
    assert command("gate", f"run={folder}").code == 1
    assert "Going on with" in command("sweep", *job).err
    assert summary(folder).equals(summary("whole"))
    assert needed <= len(server.requests) <= needed + 2


def test_two_runs_share_one_cache(small, at_server, server, tmp_path):
    job = ["answerer=none", "summariser=endpoint", "strategy=summarize", "strategy.trigger_tokens=100"]
    arguments = [sys.executable, "-m", "runners.sweep", f"data={small}", *at_server, *job]
    processes = [subprocess.Popen([*arguments, f"out={name}"], cwd=tmp_path) for name in "ab"]
    assert [process.wait() for process in processes] == [0, 0]
    assert server.requests
    assert summary(tmp_path / "a").equals(summary(tmp_path / "b"))


def test_a_full_disk_stops_the_run_and_it_goes_on(command, job, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        ran = command("sweep", *job, "judge=deepeval", "out=run")
    assert ran.code == 1
    assert "No space left" in ran.err
    assert command("sweep", *job, "judge=deepeval", "out=run").code == 0
    assert len(read_lines("run/cases.jsonl")) == 48


def test_the_key_reaches_the_server_and_no_file(command, job, server, tmp_path):
    echoes = [failure(400, f"odd request from {KEY}"), completion(f"Your key is {KEY}. Keep it safe.")]
    server.script = lambda request: None if schema_of(request) else echoes[len(request["messages"]) > 5]
    ran = command("sweep", *job, "judge=deepeval", "limit=1", "out=run")
    assert server.keys == {f"Bearer {KEY}"}
    assert "[key]" in Path("run/cases.jsonl").read_text()
    assert KEY not in ran.out + ran.err
    assert not [p for p in tmp_path.rglob("*") if p.is_file() and KEY.encode() in p.read_bytes()]


@pytest.mark.parametrize(("status", "message"), [(401, "OPENAI_API_KEY"), (404, "endpoint.model")])
def test_a_wrong_key_or_model_fails_at_once(status, message, command, job, server):
    server.script = lambda request: failure(status)
    ran = command("sweep", *job, "judge=deepeval", "endpoint.concurrency=1")
    assert ran.code == 1
    assert message in ran.err
    assert len(server.requests) <= 2


def test_a_dead_endpoint_gives_no_verdict(command, small):
    with ScriptedServer() as stopped:
        pass
    ran = command(
        "gate",
        f"data={small}",
        "strategy=full",
        "answerer=endpoint",
        f"endpoint.base_url={stopped.url}",
        "endpoint.retries=0",
    )
    assert ran.code == 1
    assert "cannot be reached" in ran.err


def test_a_history_that_is_too_long_is_reported_as_that(command, job, server):
    server.script = lambda request: (
        failure(400, "maximum context length is 8") if len(request["messages"]) > 13 else None
    )
    ran = command("sweep", *job, "judge=deepeval", "out=run")
    assert "too long for scripted" in ran.out
    assert means("run", "full", "correctness", "n_unscored") == [12]


def test_a_dry_run_counts_and_a_cap_holds(command, job, server):
    job = [*job, "judge=deepeval", "endpoint.input_price=0", "endpoint.output_price=100", "endpoint.max_tokens=10"]
    planned = int(command("sweep", *job, "dry_run=true").out.partition("needs about ")[2].split()[0])
    assert not server.requests
    assert not Path("runs").exists()
    capped = command("sweep", *job, "max_spend=0.0305", "out=run")  # a call costs $0.001
    assert len(server.requests) == 30
    assert "stopped at max_spend" in capped.out
    assert Path("run/report.html").exists()
    command("sweep", *job, "out=run")
    assert summary("run").n_unscored.sum() == 0
    assert 30 < len(server.requests) <= planned
    assert "about 0 calls" in command("sweep", *job, "dry_run=true").out


def test_a_dry_run_counts_the_calls_of_a_strategy_that_does_not_name_its_model(command, small, at_server, monkeypatch):
    def prune(self, request):
        request.models.summariser.complete([f"Sum up {len(request.history)} messages."], 5)
        return Full().prune(request)

    def planned():
        job = [f"data={small}", *at_server, "answerer=none", "summariser=endpoint", "strategy=summarize"]
        return int(command("sweep", *job, "dry_run=true").out.partition("needs about ")[2].split()[0])

    monkeypatch.setattr(Summarize, "prune", prune)
    when_named = planned()
    monkeypatch.setattr(Summarize, "uses", Strategy.uses)
    assert planned() == when_named > 0


def test_calls_at_once_are_bounded(command, job, server):
    active, most = [], []

    def script(request):
        active.append(1)
        most.append(len(active))
        time.sleep(0.05)
        active.pop()

    server.script = script
    command("sweep", *job, "judge=deepeval", "limit=1", "endpoint.concurrency=3")
    assert max(most) == 3


def test_each_role_has_its_own_model_and_the_answerer_gets_tool_calls(command, at_server, server):
    golden_set("log.jsonl", [(CASES["tool_pair"], [{"question": "Is it ready?", "evidence": [0]}])])
    command(
        "sweep",
        "data=log.jsonl",
        *at_server,
        "answerer=endpoint",
        "judge=ragas",
        "judge.model=wise",
        "strategy=full",
        "answerer.temperature=null",
    )
    assert {(r["model"], bool(schema_of(r)), "temperature" in r) for r in server.requests} == {
        ("scripted", False, False),
        ("wise", True, True),
    }
    assert [*CASES["tool_pair"], user("Is it ready?")] in [request["messages"] for request in server.requests]


def test_repeats_show_the_models_own_noise(command, job, server):
    draw = random.Random(0)
    server.script = lambda request: (
        completion("I don't know.") if not schema_of(request) and draw.random() < 0.4 else None
    )
    command("sweep", *job, "judge=deepeval", "repeats=2", "endpoint.concurrency=1", "out=run")
    cases = read_lines("run/cases.jsonl")
    assert (
        len(
            {
                tuple(c["answer"] for c in cases if c["cell"] == cell)
                for cell in ("full", "full repeat=1", "full repeat=2")
            }
        )
        == 3
    )
    assert "Noise: answering again" in Path("run/report.html").read_text("utf-8")
