"""A baseline knows its questions by their content."""

import json
from pathlib import Path

import pytest

from benchmarks.scripted_server import completion
from tests.lockers import chat, lockers, rows, saved, window

CHATS = [chat(number) for number in range(6)]


@pytest.fixture
def against_it(gate):
    gate(**saved(CHATS), strategy=window(10), baseline="baseline.json", update_baseline=True)
    return lambda job, turns, **more: gate(**job, strategy=window(turns), baseline="baseline.json", **more)


def edits(result):
    return {kind: len(names) for kind, names in result.record["edits"].items()}


def test_sorting_the_sheet_and_the_chats_changes_nothing(against_it):
    job = saved(CHATS[::-1], sorted(rows(CHATS), key=lambda row: row[1]))
    assert [against_it(job, turns).exit_code for turns in (10, 9)] == [0, 3]
    assert edits(against_it(job, 10)) == {"new": 0, "changed": 0, "removed": 0}


def test_edits_are_listed_and_the_rest_is_gated(against_it, capsys):
    chats = [*CHATS, chat(6, after=90)]  # whose bill differs widely from the others'
    sheet = rows(chats)[1:]
    sheet[0][1] = "Which locker is the blue one?"
    job = saved(chats, sheet)
    result = against_it(job, 10, out="run")
    assert (result.exit_code, edits(result)) == (0, {"new": 4, "changed": 1, "removed": 1})
    for text in (capsys.readouterr().out, Path("run/gate.md").read_text(), Path("run/report.html").read_text("utf-8")):
        assert "Which locker is the blue one?" in text
        assert "Removed since the baseline (1)" in text
    assert against_it(job, 9).exit_code == 3


def test_with_too_few_questions_left_it_cannot_tell(against_it):
    result = against_it(saved([CHATS[0], *map(chat, range(10, 20))]), 10)
    assert result.exit_code == 4
    assert "Only 4 of the baseline's 24" in result.sentence


def test_a_metric_that_it_lacks_is_named_as_not_held(against_it):
    def red_kept(case):
        return float("red locker is" in str(case.pruned))

    result = against_it(saved(CHATS), 10, metrics=[red_kept])
    assert result.passed
    assert any(note.startswith("Not held: the baseline lacks red_kept") for note in result.notes)


def test_it_holds_no_text(against_it):
    assert not {"locker", "1000", "brief"} & set(Path("baseline.json").read_text().replace('"', " ").split())


def test_an_unchanged_setting_passes_though_nothing_can_be_scored(gate):
    def summarises(messages):
        return [messages[0], {"role": "user", "content": Path("summary.txt").read_text()}, messages[-1]]

    job = {**lockers(3), "strategy": summarises, "baseline": "baseline.json"}
    Path("summary.txt").write_text("Summary: the red, blue, green and black locker each have a number.")
    gate(**job, update_baseline=True)
    assert gate(**job).passed
    Path("summary.txt").write_text("Summary: the red, blue, green and black locker have no number.")
    assert gate(**job).exit_code == 4


def test_an_unchanged_setting_passes_whatever_a_hosted_model_says_this_time(gate, server):
    job = {**lockers(3), "strategy": window(10), "baseline": "baseline.json", "answerer": "endpoint", "judge": "local"}
    job["endpoint"] = {"base_url": server.url, "model": "scripted"}
    gate(**job, update_baseline=True, cache="first")
    assert 1 in json.loads(Path("baseline.json").read_text())["scores"]["contains_answer"].values()
    server.script = lambda request: completion("No idea.")
    assert gate(**job, cache="second").passed
    assert gate(**job | {"strategy": window(9)}, cache="second").exit_code != 0
