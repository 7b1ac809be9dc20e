import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import prunebench
from prunebench.errors import ConfigError
from runners.shell import CONF
from tests.helpers import (
    ROOT,
    small_set,
)

pytestmark = pytest.mark.usefixtures("command")


@pytest.mark.parametrize("name", ["logs (1).jsonl", "${oc.env:HOME}.jsonl", "a,b.jsonl"])
def test_a_name_stays_text_in_a_multirun(name, command):
    small_set(name, 1)
    assert command("sweep", "-m", f"data={name}", "answerer=none", "strategy=fifo", "out=run").code == 0
    assert json.loads(Path("run/manifest.json").read_text())["data"]["name"] == name


def test_a_list_of_strategies_names_the_two_ways_to_give_one(command):
    ran = command("sweep", "strategy=[fifo,rir]")
    assert ran.code == 1
    assert "strategies=" in ran.err
    assert "chain" in ran.err
    with pytest.raises(ConfigError, match="strategies="):
        prunebench.sweep(strategy=["fifo", "rir"])


def test_a_bare_path_is_told_how_to_be_a_setting(command):
    ran = command("describe", "/var/logs")
    assert ran.code == 1
    assert "/var/logs is no setting" in ran.err
    assert "data=" in ran.err


def test_a_folder_with_the_name_of_a_bundled_set(command):
    Path("support").mkdir()
    small_set("support/mine.jsonl", 2)
    ran = command("golden", "data=support", "validate=true")
    assert ran.code == 1
    assert "./support" in ran.err
    assert "bundled:support" in ran.err
    assert "2 conversations" in command("golden", "data=./support", "validate=true").out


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


FAST = ["answerer=none", "strategies=[fifo]", "grid.fifo.max_tokens=[60]"]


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
    assert ran.code == 1
    assert message in ran.err
    assert not Path("runs").exists()


def test_a_terminal_that_knows_only_ascii(small, cache, tmp_path):
    job = [sys.executable, "-m", "runners.sweep", f"data={small}", *FAST, f"cache={cache}", f"out={tmp_path / 'run'}"]
    ran = subprocess.run(job, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.endswith("report.html\n"), ran.stderr


@pytest.mark.parametrize(
    "choice",
    [f"{p.parent.name}={p.stem}" for group in ("prices", "endpoint", "grid") for p in (CONF / group).glob("*.yaml")],
)
def test_every_shipped_config_loads(choice, command, small):
    endpoint = ["endpoint.model=any", "endpoint.base_url=http://127.0.0.1:1/v1"]
    ran = command("sweep", f"data={small}", "answerer=none", choice, *endpoint, "dry_run=true")
    assert ran.code == 0
    assert "0 calls" in ran.out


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
    assert f"prunebench {name}" in ran.stdout
    assert "numpy" not in ran.stderr


def test_a_damaged_cache_says_to_delete_it(command, small):
    Path("broken").mkdir()
    Path("broken/calls.sqlite").write_bytes(bytes(range(256)) * 40)
    assert "delete its folder" in command("sweep", f"data={small}", *FAST, "cache=broken").err


def test_a_closed_pipe_is_no_error(small):
    job = [sys.executable, "-m", "runners.describe", f"data={small}"]
    with subprocess.Popen(job, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_full_disk_names_its_path(command, small):
    command("sweep", f"data={small}", *FAST, "out=run")
    Path("full").mkdir()
    Path("full/gate.json").symlink_to("/dev/full")
    assert "full/gate.json: No space left on device. Free some space" in command("gate", "run=run", "out=full").err
