"""The Python API, users' own code, and the verdicts that must not have holes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest

import prunebench
from golden_datasets import Source
from prunebench.errors import ConfigError, PrunebenchError
from prunebench.store import RunFolder
from strategies import Strategy
from strategies.parts.selection import Ranking
from tests import own_functions
from tests.helpers import (
    CHAT,
    ROOT,
    agent_run,
    assistant,
    exchanges,
    means,
    read_lines,
    small_set,
    user,
    write_lines,
)

pytestmark = pytest.mark.usefixtures("command")


def own(function):
    return ["answerer=none", "strategy=custom", f"strategy.function=tests.own_functions.{function}"]


def mean(run, strategy, metric, column="mean"):
    table = run.summary
    return table[(table.strategy == strategy) & (table.metric == metric)][column].tolist()


def test_functions_and_tables_stand_where_names_do(sweep):
    def says_rain(case):
        return float("rain" in str(case.pruned)) if "rain" in str(case.full) else None

    rows = pd.DataFrame([{"conversation_id": n, **message} for n in range(2) for message in exchanges(CHAT)])
    logs = [{"messages": exchanges(CHAT)}] * 2
    for data in (rows, logs, datasets.Dataset.from_list(logs)):
        run = sweep(
            data=data,
            strategies=["fifo", own_functions.last],
            grid={"fifo": {"max_tokens": 999}, "last": {"count": [1, 7]}},
            metrics=[says_rain],
        )
        assert mean(run, "last", "says_rain") == [0.25, 1] and mean(run, "last", "says_rain", "n_conversations") == [
            2,
            2,
        ]
    again = prunebench.load_run(run.path)
    assert again.summary.equals(run.summary) and list(again.summary) == list(pd.read_csv(run.path / "summary.csv"))
    assert len(again.cases) == 32 and again.recommendation.outcome == run.recommendation["outcome"]
    assert "srcdoc" in again._repr_html_() and "says_rain" in again._repr_html_()


def test_a_users_metric_gates_in_its_own_direction(small, cache):
    def length(case):
        return len(str(case.pruned))

    job = {
        "data": small,
        "answerer": "none",
        "cache": cache,
        "metrics": [length],
        "strategy": own_functions.spaced,
        "rule": "point",
    }
    assert prunebench.gate(**job, objective="tokens").passed
    length.higher_is_better = False
    assert prunebench.gate(**job, objective="tokens", tolerance={"length": 0.001}).verdict.name == "FAIL"


def test_a_chains_steps_are_axes(sweep):
    steps = [{"name": "mask_tool_results", "keep_last": [1, 2]}, {"name": "stepped_fifo", "max_tokens": [200, 9000]}]
    run = sweep(data=[agent_run(6, lines=10)], grid={"chain": {"steps": steps}})
    tokens = mean(run, "chain", "tokens")
    assert len(tokens) == 4 and tokens[0] < tokens[1] < tokens[3] and mean(run, "chain", "valid") == [1] * 4
    log, chosen = (
        agent_run(6, lines=10)[:-1],
        [{"name": "mask_tool_results", "keep_last": 1}, {"name": "fifo", "max_tokens": 300}],
    )
    assert prunebench.prune(log, "chain", steps=chosen) == prunebench.prune(
        prunebench.prune(log, "mask_tool_results", keep_last=1), "fifo", max_tokens=300
    )


def test_evidence_is_judged_by_content(sweep, small):
    run = sweep(data=small, strategies=[own_functions.spaced, own_functions.blanked, "empty"])
    for metric in ("evidence_recall", "protected_kept"):
        assert mean(run, "spaced", metric) == mean(run, "full", metric) == [1]
        assert mean(run, "blanked", metric) == mean(run, "empty", metric) == [0]


@pytest.mark.parametrize(
    "log",
    [
        [{"user": "Where?", "assistant": "In Leeds."}, {"user": "When?", "assistant": "SECRET"}],
        {"task_id": 1, "reward": "SECRET", "traj": [user("Where?"), assistant("In Leeds.")]},
        {
            "dialogue_id": "1",
            "services": ["SECRET"],
            "turns": [{"speaker": who, "utterance": "Hi", "frames": [{"act": "SECRET"}]} for who in ("USER", "SYSTEM")],
        },
    ],
)
def test_a_users_code_sees_only_what_production_would(log, sweep):
    seen = []

    def pruner(messages):
        seen.append(messages)
        return messages

    def answerer(log):
        seen.append(log)
        return "I don't know."

    sweep(data=[log], strategies=[pruner], answerer=answerer, judge={"reader": "google/flan-t5-small"})
    assert len(seen) >= 2 and "SECRET" not in str(seen)


def test_losing_the_system_prompt_is_neither_recommended_nor_passed(command):
    small_set("many.jsonl", 60)
    ran = command("sweep", "data=many.jsonl", *own("without_system"), "out=run")
    assert "Use custom" not in ran.out and "system prompt" in ran.out and command("gate", "run=run").code == 3


def test_a_dearer_pruner_fails_against_a_baseline(command):
    write_lines("runs.jsonl", [agent_run(12)])
    gate = ["data=runs.jsonl", "baseline=baseline.json"]
    command("gate", *gate, *own("unchanged"), "update_baseline=true")
    ran = command("gate", *gate, *own("stamped"))
    assert (
        ran.code == 3 and "the bill rises from 1.00×" in ran.out and command("gate", *gate, *own("unchanged")).code == 0
    )


def test_failing_on_requests_that_are_no_probes_is_no_pass(command, small):
    ran = command("gate", f"data={small}", *own("raises_on_requests"), "rule=point")
    assert ran.code == 4 and "not this one" in ran.out


def test_the_gate_heeds_the_context_limit(command, small):
    assert [
        command("gate", f"data={small}", *own("unchanged"), f"context_limit={limit}").code for limit in (50, 5000)
    ] == [3, 0]


def test_a_metric_that_raises_on_every_case_is_an_error(sweep, small):
    with pytest.raises(PrunebenchError, match="raises raised KeyError"):
        sweep(data=small, strategy="fifo", metrics=[own_functions.raises])


def test_a_metric_that_the_confirming_part_lacks_is_not_confirmed(sweep):
    from prunebench.deciding.choice import choosing

    logs = [{"id": f"c{n}", "messages": agent_run(4, n, lines=60)} for n in range(30)]
    first = choosing([log["id"] for log in logs])

    def rare(case):
        return 1.0 if f"c{case.full[1]['content'][13:-1]}" in first else None

    job = {"data": logs, "strategy": {"name": "mask_tool_results", "keep_last": 2}, "objective": "tokens"}
    assert sweep(**job).recommendation.outcome == "recommend"
    assert sweep(**job, metrics=[rare]).recommendation.outcome == "cannot_tell"


def test_a_sampled_bill_is_unbiased_and_has_an_interval(sweep):
    class Periodic(Strategy):
        """It cuts on every sixth request, in step with an even sample of six."""

        name, foreign = "periodic", True
        asks_model_every_request = True

        def rank(self, request):
            return Ranking(np.arange((len(request.history) - 1) // 12 * 12, len(request.history)))

    logs = [{"id": str(n), "messages": exchanges([("word " * 600, "Noted.")] * 36)} for n in range(40)]
    exact = mean(sweep(data=logs[:1], strategy=Periodic), "periodic", "cost")[0]
    assert mean(sweep(data=logs, strategy=Periodic, probes=1), "periodic", "cost")[0] == pytest.approx(exact, rel=0.06)
    one = sweep(data=logs[:1], strategy=Periodic, probes=1)
    assert mean(one, "periodic", "cost", "ci_low")[0] < exact < mean(one, "periodic", "cost", "ci_high")[0]
    from strategies.parts import base

    del base._registry["periodic"]


def stopped_after(count, monkeypatch, run):
    append, calls = RunFolder.append, iter(range(count))

    def failing(store, result):
        if next(calls, None) is None:
            raise OSError(28, "No space left on device")
        append(store, result)

    with monkeypatch.context() as patch:
        patch.setattr(RunFolder, "append", failing)
        assert run().code == 1


def test_a_run_does_not_resume_after_its_kwargs_or_its_prompt_change(command, small, at_server, monkeypatch):
    job = [f"data={small}", *own("last"), "out=run"]
    stopped_after(2, monkeypatch, lambda: command("sweep", *job, "strategy.kwargs.skip={timeout:1}"))
    assert "never overwritten" in command("sweep", *job, "strategy.kwargs.skip={timeout:2}").err
    Path("prompt.txt").write_text("[HISTORY]")
    job = [
        f"data={small}",
        *at_server,
        "answerer=none",
        "pruner=endpoint",
        "strategy=llm_prompt",
        "strategy.style=plan",
        "strategy.prompt=prompt.txt",
        "strategy.max_turns=50",
        "out=other",
    ]
    stopped_after(2, monkeypatch, lambda: command("sweep", *job))
    Path("prompt.txt").write_text("Now [HISTORY]")
    assert "never overwritten" in command("sweep", *job).err


def test_a_resumed_run_keeps_its_spend_and_goes_back_to_the_last_whole_conversation(
    command, small, at_server, server, monkeypatch
):
    job = [f"data={small}", *at_server, "answerer=endpoint", "judge=deepeval", "strategy=empty", "probes=1"]
    stopped_after(3, monkeypatch, lambda: command("sweep", *job, "out=run"))
    os.truncate("run/cases.jsonl", Path("run/cases.jsonl").stat().st_size - 50)
    assert "2 of 6 conversations are done" in command("sweep", *job, "out=run").err
    spend = json.loads(Path("run/manifest.json").read_text())["spend"]
    assert sum(role["calls"] for role in spend.values()) == len(server.requests)
    assert len(read_lines("run/cases.jsonl")) == 12


def test_a_run_stopped_while_its_report_is_drawn_finishes(command, small, monkeypatch):
    job = [f"data={small}", "answerer=none", "strategy=fifo", "out=run"]
    with monkeypatch.context() as patch:
        patch.setattr("reports.page.render", lambda *arguments: open("no/such/file"))  # noqa: SIM115
        assert command("sweep", *job).code == 1
    assert (
        command("sweep", *job).code == 0 and Path("run/report.html").exists() and means("run", "fifo", "valid") == [1]
    )


@pytest.mark.parametrize("name", ["logs (1).jsonl", "${oc.env:HOME}.jsonl", "a,b.jsonl"])
def test_a_name_stays_text_in_a_multirun(name, command):
    small_set(name, 1)
    assert command("sweep", "-m", f"data={name}", "answerer=none", "strategy=fifo", "out=run").code == 0
    assert json.loads(Path("run/manifest.json").read_text())["data"]["name"] == name


def test_a_list_of_strategies_names_the_two_ways_to_give_one(command):
    ran = command("sweep", "strategy=[fifo,rir]")
    assert ran.code == 1 and "strategies=" in ran.err and "chain" in ran.err
    with pytest.raises(ConfigError, match="strategies="):
        prunebench.sweep(strategy=["fifo", "rir"])


def test_a_bare_path_is_told_how_to_be_a_setting(command):
    ran = command("describe", "/var/logs")
    assert ran.code == 1 and "/var/logs is no setting" in ran.err and "data=" in ran.err


def test_a_folder_with_the_name_of_a_bundled_set(command):
    Path("support").mkdir()
    small_set("support/mine.jsonl", 2)
    ran = command("golden", "data=support", "validate=true")
    assert ran.code == 1 and "./support" in ran.err and "bundled:support" in ran.err
    assert "2 conversations" in command("golden", "data=./support", "validate=true").out


def test_the_datas_hash_covers_images_and_thinking():
    def hashed(url, thought):
        image = user([{"type": "image_url", "image_url": {"url": url}}])
        return Source(data=[[image, assistant("A cat.", reasoning_content=thought)]]).survey().hash

    assert len({hashed("a", "x"), hashed("b", "x"), hashed("a", "y")}) == 3


def in_a_project(*arguments, first_on_path=False):
    path = os.pathsep.join([os.getcwd()] * first_on_path + [str(ROOT)])
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, env=os.environ | {"PYTHONPATH": path}
    )


def test_a_projects_own_folders_import_beside_ours(command):
    for folder in ("reports", "runners", "strategies"):
        Path(folder).mkdir()
        Path(folder, "mine.py").write_text("VALUE = 1\n")
    assert in_a_project("-c", "import reports.mine, runners.mine, reports.summary, runners.shell").returncode == 0
    Path("strategies/mine.py").write_text("from strategies.fifo import Fifo\nclass Mine(Fifo):\n    name = 'mine'\n")
    ran = in_a_project("-P", "-m", "prunebench", "check", "strategy=mine", "histories=3")
    assert "PASS: mine" in ran.stdout, ran.stderr


def test_a_package_that_hides_ours_is_named():
    Path("strategies").mkdir()
    Path("strategies/__init__.py").touch()
    for arguments in (
        ["-m", "runners.sweep"],
        ["-m", "prunebench", "sweep"],
        ["-c", "import prunebench; prunebench.sweep()"],
    ):
        assert "hides prunebench's own package 'strategies'" in in_a_project(*arguments, first_on_path=True).stderr
