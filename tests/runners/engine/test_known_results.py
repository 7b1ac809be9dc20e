import pytest

from strategies.fifo import Fifo
from tests.helpers import read_lines, summary, write_lines

pytestmark = pytest.mark.usefixtures("command")


def test_a_second_run_prunes_nothing_until_the_log_or_the_setting_changes(sweep, small, monkeypatch):
    rank, pruned = Fifo.rank, []
    monkeypatch.setattr(Fifo, "rank", lambda self, request: pruned.append(1) or rank(self, request))

    def requests_pruned(out, data=small, max_tokens=60, **settings):
        pruned.clear()
        sweep(data=data, limit=1, strategy={"name": "fifo", "max_tokens": max_tokens}, cache="k", out=out, **settings)
        return len(pruned)

    assert [requests_pruned("first"), requests_pruned("second")] == [8, 0]
    assert summary("first").equals(summary("second"))
    assert requests_pruned("repriced", prices={"input": 7}) == 0
    assert not summary("repriced").equals(summary("first"))
    assert requests_pruned("tighter", max_tokens=50) == requests_pruned("ruled", rules=["alternate"]) == 8
    lines = read_lines(small)
    lines[3]["message"]["timestamp"] = "2026-01-01T10:00:00Z"
    assert requests_pruned("edited", write_lines("edited.jsonl", lines)) == 8
