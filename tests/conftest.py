import os
import sys

import pytest

import prunebench
from benchmarks.scripted_server import ScriptedServer, completion
from prunebench.models.cache import DiskCache
from runners import cli
from strategies import Endpoint, Models
from tests.helpers import Ran, small_set


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """One for all of xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    return (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"


@pytest.fixture(scope="session")
def models(cache):
    """What a pruner promises holds whatever a summary says, and a real summariser would take most of the time."""
    with ScriptedServer() as summariser:
        summariser.script = lambda request: completion("They talked of several things.")
        yield Models(cache=DiskCache(cache), summariser=Endpoint(base_url=summariser.url, model="scripted"))


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    return small_set(tmp_path_factory.mktemp("data") / "small.jsonl")


@pytest.fixture(autouse=True)
def plots_only_where_marked(request, monkeypatch):
    """Drawing takes longer than a small run does."""
    if not request.node.get_closest_marker("plots"):
        monkeypatch.setattr("reports.plots.draw_all", lambda *arguments: [])


@pytest.fixture
def server():
    with ScriptedServer() as running:
        yield running


@pytest.fixture
def at_server(server, tmp_path):
    return [f"endpoint.base_url={server.url}", "endpoint.model=scripted", f"cache={tmp_path / 'calls'}"]


@pytest.fixture
def command(cache, tmp_path, monkeypatch, capsys):
    """The `prunebench` command, run in this process from an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments):
        own_cache = name in ("report", "describe", "compare") or any(
            argument.startswith("cache=") for argument in arguments
        )
        monkeypatch.setattr(sys, "argv", ["prunebench", name, *arguments, *([] if own_cache else [f"cache={cache}"])])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        ran = Ran(stopped.value.code, *capsys.readouterr())
        assert "Traceback" not in ran.err, ran.err
        return ran

    return run


@pytest.fixture
def sweep(command, cache):
    return lambda **settings: prunebench.sweep(**{"answerer": "none", "cache": cache, **settings})


@pytest.fixture
def gate(command, cache):
    return lambda **settings: prunebench.gate(**{"answerer": "none", "cache": cache, **settings})
