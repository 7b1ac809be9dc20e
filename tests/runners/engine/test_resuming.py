import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from prunebench.store import RunFolder
from tests.helpers import (
    means,
    read_lines,
)

pytestmark = pytest.mark.usefixtures("command")


def own(function):
    return ["answerer=none", "strategy=custom", f"strategy.function=tests.own_functions.{function}"]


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
        patch.setattr("reports.page.write", lambda *arguments: open("no/such/file"))  # noqa: SIM115
        assert command("sweep", *job).code == 1
    assert command("sweep", *job).code == 0
    assert Path("run/report.html").exists()
    assert means("run", "fifo", "valid") == [1]


def test_a_run_does_not_resume_after_a_module_that_its_pruner_imports_has_changed(small, cache):
    Path("helper.py").write_text("def cut(messages):\n    return messages\n")
    Path("mine.py").write_text(
        "import os, helper\n"
        "def prune(messages):\n"
        "    if 'Waffle' in str(messages) and os.environ.get('STOP'):\n"
        "        raise KeyboardInterrupt\n"
        "    return helper.cut(messages)\n"
    )
    job = [sys.executable, "-B", "-m", "runners.gate", f"data={small}", "answerer=none", f"cache={cache}", "out=run"]
    job += ["strategy=custom", "strategy.function=mine.prune"]
    assert subprocess.run(job, env=os.environ | {"STOP": "1"}, capture_output=True).returncode == 130
    Path("helper.py").write_text("def cut(messages):\n    return messages[-1:]\n")
    assert "Going on" not in subprocess.run(job, capture_output=True, text=True).stderr
