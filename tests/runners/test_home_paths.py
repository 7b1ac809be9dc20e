from pathlib import Path

import pytest
from huggingface_hub.constants import HF_HUB_CACHE  # noqa: F401  it is read before the home folder moves

import prunebench
from prunebench import downloads
from prunebench.history.tokens import DEFAULT_TOKENIZER
from tests.helpers import small_talk, user


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def test_every_path_of_a_command_may_start_with_a_tilde(home, command, small, at_server):
    (home / "p.txt").write_text("Summarise [HISTORY]")
    (home / "tokens").mkdir()
    (home / "tokens/tokenizer.json").symlink_to(downloads.file(DEFAULT_TOKENIZER, "tokenizer.json"))
    job = [f"data={small}", "limit=1", "answerer=none", "summariser=endpoint", *at_server, "tokenizer=~/tokens"]
    job += ["strategy=summarize", "strategy.prompt=~/p.txt", "baseline=~/baseline.json", "update_baseline=true"]
    assert command("gate", *job, "out=~/run").code == 0
    assert command("report", "run=~/run", "out=~/again").code == 0
    assert (home / "baseline.json").exists()
    assert (home / "again/report.html").exists()
    assert prunebench.load_run("~/run").path == home / "run"
    assert not Path("~").exists()


def test_so_may_the_audit_log(home, server):
    pruner = {"base_url": server.url, "model": "scripted", "retries": 0}
    log = [*small_talk(3), user("And?")]
    prunebench.prune(log, "llm_prompt", max_turns=1, audit_log="~/audit.jsonl", models={"pruner": pruner})
    assert (home / "audit.jsonl").exists()
