import threading

import pytest

from prunebench.errors import PrunebenchError
from prunebench.turns import in_turns, pass_turn
from strategies.fifo import Fifo
from tests.helpers import read_lines, summary, write_lines

pytestmark = pytest.mark.usefixtures("command")


def test_conversations_that_take_turns_score_as_they_do_one_by_one(sweep, small):
    threads = set()

    def noted(case):
        threads.add(threading.current_thread())
        return 1.0

    job = {"data": small, "strategies": ["top_k", "hybrid"], "grid": {"hybrid": {"max_tokens": 60}}}
    sweep(**job, out="turns", cache="one")
    sweep(**job, out="alone", cache="two", metrics=[noted])
    alone = summary("alone")
    assert summary("turns").equals(alone[alone.metric != "noted"].reset_index(drop=True))
    assert threads == {threading.current_thread()}


def test_work_in_turns_never_overlaps_and_stops_at_an_error():
    running, most, finished = set(), [], []

    def work(number):
        for _ in range(50 if number < 4 else 10**9):
            running.add(number)
            threading.Event().wait(1e-4)
            most.append(len(running))
            running.remove(number)
            pass_turn()
        if number == 3:
            raise PrunebenchError("the fourth fails")
        return number

    with pytest.raises(PrunebenchError, match="fourth"):
        finished.extend(in_turns(work, range(100), at_once=3))
    assert finished == [0, 1, 2]
    assert max(most) == 1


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
