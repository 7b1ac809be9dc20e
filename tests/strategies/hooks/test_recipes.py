"""The real clients, through the recipes of docs/rollout.md, against a scripted provider.

Each runs with an empty environment, a new home folder, a dummy key and a network of only loopback.
Claude Code and Codex must be on the PATH: npm install @anthropic-ai/claude-code @openai/codex
So must `litellm`, from an environment of its own with the `proxy` extra.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import prunebench
from tests.helpers import ROOT, read_lines, user
from tests.strategies.hooks.providers import Provider

pytestmark = pytest.mark.slow
STEPS, SESSIONS, PORT = 65, 14, 4000
MASTER_KEY = "sk-only-for-this-test-on-loopback-0123456789"
KEYS = {
    "ANTHROPIC_API_KEY": "dummy",
    "OPENAI_API_KEY": "dummy",
    "LITELLM_MASTER_KEY": MASTER_KEY,
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
}


def isolated(recipe, folder, client=None):
    if client and not shutil.which(client):
        pytest.skip(f"no {client} on the PATH")
    prunebench.prune([user("The tokenizer must be here before the network goes.")], "fifo")
    for step in range(STEPS):
        lines = (f"line {number} of file {step} says something rather dull" for number in range(120))
        (folder / f"f{step}.py").write_text("\n".join(lines))
    script = f"from {__name__} import {recipe.__name__} as recipe; recipe()"
    command = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$0" -c "$1"', sys.executable, script]
    own = {name: os.environ[name] for name in ("PATH", "HOME", "HF_HOME") if name in os.environ}
    subprocess.run(command, cwd=folder, env=own | KEYS | {"PYTHONPATH": str(ROOT)}, check=True, timeout=900)
    return json.loads((folder / "bills.json").read_text())


@contextmanager
def proxy(provider):
    shutil.copytree(ROOT / "docs/examples/proxy", ".", dirs_exist_ok=True)
    hook = Path("pruning_hook.py")  # at the cautious default, a run this short ends before an edit has paid
    hook.write_text(hook.read_text().replace('"working_set"', '"working_set", aggressiveness=0.5'))
    command = ["litellm", "--config", "config.yaml", "--host", "127.0.0.1"]
    upstream = {"ANTHROPIC_API_BASE": provider.url, "OPENAI_API_BASE": f"{provider.url}/v1"}
    with open("proxy.txt", "w") as output:
        process = subprocess.Popen(command, env=os.environ | upstream, stdout=output, stderr=output)
    try:
        while socket.socket().connect_ex(("127.0.0.1", PORT)):
            assert process.poll() is None, Path("proxy.txt").read_text()
            time.sleep(0.2)
        yield
        time.sleep(2)  # for the last line of the log
    finally:
        process.terminate()


def run_sessions(provider, count, start):
    """Writes what the provider billed for each, in tokens at the input price."""
    bills = {"pruned": [], "whole": []}
    for number in range(count):
        home, first = Path(f"home{number}").absolute(), len(provider.usages)
        home.mkdir()
        command, environment = start(number, home)
        bare = {"PATH": os.environ["PATH"], "HOME": str(home), **KEYS}
        subprocess.run(command, env=bare | environment, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        bill = sum(
            u["plain"] + 0.1 * u["read"] + 1.25 * u["written"] + 5 * u["output"] for u in provider.usages[first:]
        )
        bills["pruned" if "Cleared to save" in str(provider.requests[first:]) else "whole"].append(bill)
        provider.requests[first:] = [None] * (len(provider.requests) - first)
    assert not provider.refusals, provider.refusals
    Path("bills.json").write_text(json.dumps(bills))


def session_id(number):
    return f"00000000-0000-4000-8000-{number:012}"


def claude_code():
    def start(number, home):
        command = [
            "claude",
            "-p",
            f"Task {number}.",
            "--model",
            "claude-sonnet-4-5",
            "--session-id",
            session_id(number),
        ]
        through_the_proxy = {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{PORT}", "ANTHROPIC_AUTH_TOKEN": MASTER_KEY}
        return command, through_the_proxy | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}

    def call(step):
        return "Read", {"file_path": str(Path(f"f{step}.py").absolute())}

    with Provider(call, STEPS) as provider, proxy(provider):
        run_sessions(provider, SESSIONS, start)


def codex():
    def start(number, home):
        (home / ".codex").mkdir()
        shutil.copy("codex.toml", home / ".codex/config.toml")
        return ["codex", "exec", "--skip-git-repo-check", "--sandbox", "danger-full-access", f"Task {number}."], {}

    with Provider(lambda step: ("exec_command", {"cmd": f"cat f{step}.py"}), STEPS) as provider, proxy(provider):
        run_sessions(provider, 8, start)


def mini_swe_agent():
    def call(step):
        return "bash", {"command": f"cat f{step}.py" if step < STEPS else "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"}

    def start(number, home):
        side, task = ("control", "treated")[number % 2], f"task-{number // 2}"
        command = [str(Path(sys.executable).with_name("mini")), "-y", "--exit-immediately", "-l", "0", "-t", task]
        command += ["-m", "anthropic/claude-sonnet-4-5", "-o", f"{side}/{task}.traj.json", "-c", "mini.yaml"]
        command += ["-c", str(ROOT / "docs/examples/mini-swe-agent.yaml")] if side == "treated" else []
        models = os.environ.get("HF_HOME") or str(Path.home() / ".cache/huggingface")
        return command, {"ANTHROPIC_API_BASE": provider.url, "MSWEA_CONFIGURED": "true", "HF_HOME": models}

    with Provider(call, STEPS + 1) as provider:
        run_sessions(provider, 10, start)


def billed_ratio(bills):
    return (sum(bills["pruned"]) / len(bills["pruned"])) / (sum(bills["whole"]) / len(bills["whole"]))


def test_claude_code(tmp_path):
    bills = isolated(claude_code, tmp_path, "claude")
    found = prunebench.compare(data=tmp_path / "pruning.jsonl", out=tmp_path)
    assert (found["n_treated"], found["n_control"]) == (len(bills["pruned"]), len(bills["whole"]))
    assert found["cost_ratio"] == pytest.approx(billed_ratio(bills), rel=0.01)
    assert found.passed


def test_codex(tmp_path):
    bills = isolated(codex, tmp_path, "codex")
    lines = read_lines(tmp_path / "pruning.jsonl")
    assert len(lines) == 8 * (STEPS + 1)
    assert all(line["usage"] for line in lines)
    assert len({line["conversation"] for line in lines if line["side"] == "treated"}) == len(bills["pruned"])
    if bills["pruned"] and bills["whole"]:  # Codex draws its own session ids
        prices = {"input": 1, "output": 5, "cache_read": 0.1}
        found = prunebench.compare(data=tmp_path / "pruning.jsonl", prices=prices, out=tmp_path)
        assert found["cost_ratio"] == pytest.approx(billed_ratio(bills), rel=0.01)


def test_mini_swe_agent(tmp_path):
    bills = isolated(mini_swe_agent, tmp_path)
    found = prunebench.compare(tmp_path / "control", tmp_path / "treated", out=tmp_path)
    assert found["paired"]
    assert found["cost_ratio"] == pytest.approx(billed_ratio(bills), rel=0.01)
    assert found["cost_ratio"] < 0.95
