import os
import subprocess
import sys
import sysconfig
import zipfile

import pytest

from tests.helpers import ROOT


def test_the_wheel_works_beside_a_users_own_conf_and_strategies(tmp_path, cache):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT],
        check=True,
        capture_output=True,
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    for file in ("conf/__init__.py", "strategies/mine.py"):
        (tmp_path / "project" / file).parent.mkdir(parents=True)
        (tmp_path / "project" / file).write_text("def prune(messages):\n    return messages\n")
    # -S leaves the checkout's own install off the path.
    path = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    arguments = [
        "answerer=none",
        "limit=1",
        "strategy=custom",
        "strategy.function=strategies.mine.prune",
        f"cache={cache}",
    ]
    ran = subprocess.run(
        [sys.executable, "-S", "-m", "runners.sweep", *arguments],
        cwd=tmp_path / "project",
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert ran.stdout.endswith("report.html\n"), ran.stderr


@pytest.mark.parametrize(("judge", "extra"), [("deepeval", "bench"), ("ragas", "judges")])
def test_a_missing_extra_names_its_install_command(judge, extra, command, monkeypatch):
    monkeypatch.setitem(sys.modules, judge, None)
    ran = command("sweep", f"judge={judge}")
    assert ran.code == 1
    assert f"pip install '.[{extra}]'" in ran.err
