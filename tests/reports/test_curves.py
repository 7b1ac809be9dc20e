"""The plots, and the CSV file that holds their points."""

from pathlib import Path

import pytest

from reports import plots
from runners.engine import search
from tests import own_functions
from tests.lockers import lockers, window

TOKENS = {"objective": "tokens"}


@pytest.fixture
def drawn(monkeypatch):
    found = {}
    monkeypatch.setattr(
        plots,
        "draw",
        lambda plot, *_: found.setdefault(plot.name, plot) and plots.Drawing(plot.name, 1, b"<svg></svg>", b""),
    )
    return found


@pytest.mark.plots
def test_every_drawn_value_is_in_curves_csv(sweep, drawn):
    run = sweep(**lockers(40, before=8), strategies=[window([3, 10, 11, 14])], current=window(3), **TOKENS)
    assert set(drawn) == {"every_setting", "sliding_window_by_turns"}
    held = set(run.curves[["mean", "ci_low", "ci_high"]].round(9).stack())
    for panel in (panel for plot in drawn.values() for panel in plot.panels):
        values = [*panel.levels.values(), *(value for line in panel.lines for point in line.y for value in point)]
        assert {round(value, 9) for value in values} <= held
    recall, prices = drawn["sliding_window_by_turns"].panels
    assert [point[0] for point in recall.lines[0].y] == [0, 0.75, 1, 1]
    assert (recall.levels, recall.marks) == ({"today": 0, "no pruning": 1}, {"": (2, 1)})
    assert prices.lines[0].y[0][0] == 1  # today's


@pytest.mark.plots
def test_no_ring_marks_a_value_that_the_heading_does_not_advise(sweep, drawn):
    sweep(**lockers(6), strategies=[window([3, 10])], **TOKENS)
    plot = drawn["sliding_window_by_turns"]
    assert plot.title == "sliding_window: every usable value of turns loses too much"
    assert not any(panel.marks for panel in plot.panels)


def test_a_search_has_a_sample_and_all_and_never_mixes_them(sweep, monkeypatch):
    monkeypatch.setattr(search, "AFFORDED", 1)
    monkeypatch.setattr(search, "FINALISTS", 2)
    run = sweep(**lockers(40, before=8), strategies=[window([2, 3, 10, 11, 14])], search="staged", **TOKENS)
    assert set(run.curves.n_conversations) == {search.SMALLEST_SAMPLE}
    ran_on = run.summary.query("metric == 'tokens'").set_index("params")
    assert set(ran_on.n_conversations) == {search.SMALLEST_SAMPLE, 40}
    assert set(ran_on.query("standing == 'safe'").n_conversations) == {40}
    assert run.recommendation.params == {"turns": 11}
    assert "Only screened, on a sample" in run.report.read_text("utf-8")


@pytest.mark.plots
def test_a_second_run_takes_its_plots_from_the_cache(sweep, monkeypatch):
    job = {**lockers(2), "strategies": [window([3, 10])]}
    first = Path(sweep(**job), "plots/sliding_window_by_turns.png").read_bytes()
    monkeypatch.setattr("reports.drawing.pictures_of", lambda plot: pytest.fail("it was drawn again"))
    assert Path(sweep(**job), "plots/sliding_window_by_turns.png").read_bytes() == first
    assert first.startswith(b"\x89PNG")


def test_a_functions_own_arguments_are_swept_and_two_cells_are_paired(sweep, small):
    run = sweep(data=small, strategies=[{"name": own_functions.last, "count": [1, 11, 14]}])
    assert run.curves.query("axis == 'count' and metric == 'evidence_recall'")["mean"].tolist() == [0, 0.5, 1]
    difference = run.difference("last count=11", "last count=14").set_index("metric")
    assert difference.difference["evidence_recall"] == -0.5
