import os
import subprocess
import sys
from pathlib import Path

import pytest

from runners.gate import assert_gate
from tests.helpers import ROOT, means

OWN_STRATEGIES = """
import numpy as np
from pydantic import Field

from prunebench.models.toolkit import Model, Models
from prunebench.history.pruned import Pruned, Reason
from strategies import Ranking, Request, Strategy
from strategies.parts.selection import select
from strategies.parts.summaries import SUMMARY_LABEL, summarise


class Shortest(Strategy):
    name = "shortest"
    max_tokens: int = Field(1000, ge=1)

    def rank(self, request: Request) -> Ranking:
        sizes = request.models.tokenizer.of_messages(request.history)
        return Ranking(sizes.argsort(kind="stable"), scores=-sizes, max_tokens=self.max_tokens)

    def prefetch(self, requests):
        print("prefetched", len(requests[0].history))


class Marked(Strategy):
    name = "marked"

    def uses(self, models: Models) -> list[Model]:
        return []

    def prune(self, request: Request) -> Pruned:
        pruned = select(request.history, Ranking(np.arange(0)), request.models.tokenizer)
        pruned.reasons[~pruned.kept] = Reason.SUMMARISED
        return pruned.inserting(request.history.format.say(SUMMARY_LABEL + "Biscuit"), before=1)
"""


def test_hydras_own_flags(command, small):
    assert "answerer:" in command("sweep", "answerer=none", "cache=calls", "--cfg", "job").out
    Path("own/grid").mkdir(parents=True)
    Path("own/grid/mine.yaml").write_text("sliding_window: {turns: [3]}")
    job = [f"data={small}", "answerer=none", "grid=mine", "prices=anthropic,openai"]
    assert command("sweep", "--config-dir", "own", "-m", *job).code == 0
    assert [len(means(folder, "sliding_window", "cost")) for folder in Path("runs").glob("2*")] == [1, 1]


def test_a_users_own_strategy_classes(small, cache, tmp_path):
    (tmp_path / "strategies").mkdir()
    (tmp_path / "strategies/shortest.py").write_text(OWN_STRATEGIES)
    job = [f"data={small}", "answerer=none", "strategies=[shortest,marked]", "grid.shortest.max_tokens=[50,1000]"]
    ran = subprocess.run(
        [sys.executable, "-m", "runners.sweep", *job, f"cache={cache}", "out=run"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    assert "prefetched" in ran.stdout, ran.stderr
    assert (
        means(tmp_path / "run", "shortest", "tokens_kept")[1] == 1 > means(tmp_path / "run", "marked", "tokens_kept")[0]
    )


def test_assert_gate_fails_a_test(command, small, cache):
    with pytest.raises(AssertionError, match="FAIL"):
        assert_gate(f"data={small}", "answerer=none", "strategy=sliding_window", "strategy.turns=2", f"cache={cache}")


def python(code, folder):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run([sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(("package", "works"), [("reports", True), ("runners", True), ("strategies", False)])
def test_prune_beside_a_users_package_of_the_same_name(package, works, tmp_path):
    (tmp_path / package).mkdir()
    (tmp_path / package / "__init__.py").touch()
    ran = python("from prunebench import prune; print(prune([{'role': 'user', 'content': 'Hi'}], 'fifo'))", tmp_path)
    assert ("'Hi'" in ran.stdout) == works
    assert works or "hides prunebench's own package 'strategies'" in ran.stderr


def test_a_multirun_in_other_processes_keeps_its_exit_code_and_writes_no_secret(small, cache, tmp_path):
    job = ["gate", "-m", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", f"data={small}", f"cache={cache}"]
    job += ["answerer=none", "strategy=sliding_window", "strategy.turns=2", "endpoint.headers.x_key=madeUp1Token2"]
    ran = subprocess.run([sys.executable, "-m", "prunebench", *job], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 3, ran.stderr
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"madeUp1Token2" in file.read_bytes()]
