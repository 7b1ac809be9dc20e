"""Every drawn value is in curves.csv, and all points of a line come from the same cases."""

import json

import pandas as pd
import pytest

from reports import plots
from tests import own_functions
from tests.helpers import small_set

GRID = {"top_k": {"top_k": [0, 1, 2, 8], "threshold": None}, "sliding_window": {"turns": [2, 6, 20]}, "empty": {}}


@pytest.fixture
def searched(sweep):
    return sweep(data=small_set("many.jsonl", 36), grid=GRID, search="staged")


def lines_of(sheet):
    return [line for panel in sheet.panels for line in panel.lines if line.get_gid()]


def test_every_drawn_value_is_in_curves_csv(searched):
    table = pd.read_csv(searched.path / "curves.csv")
    sheets = {name: sheet for _, _, name, sheet in plots.sheets(searched.advice.summary)}
    for strategy, axis in (("top_k", "top_k"), ("sliding_window", "turns")):
        drawn = lines_of(sheets[f"{strategy}-{axis}"])
        assert len(drawn) == 3
        for line in drawn:
            rows = table[(table.strategy == strategy) & (table.axis == axis) & (table.metric == line.get_gid())]
            ticks = {tick.get_position()[0]: tick.get_text() for tick in line.axes.get_xticklabels()}
            assert [ticks[x] for x in line.get_xdata()] == [str(json.loads(params)[axis]) for params in rows.params]
            column = "pruned_drift" if line.get_gid() == "evidence_recall" else "mean"
            assert list(line.get_ydata()) == pytest.approx(list(rows[column]))
    for line in lines_of(sheets["scores-by-tokens-kept"]):
        own = table[table.strategy == line.get_label().split()[0].rstrip(":,")]
        own = own.pivot(index="params", columns="metric", values="mean")
        own = own.sort_values("tokens_kept", kind="stable")
        assert list(line.get_xdata()) == pytest.approx(list(own.tokens_kept))
        assert sorted(line.get_ydata()) == pytest.approx(sorted(own[line.get_gid()]))


def test_all_points_share_their_sample_though_a_search_confirms_some_on_more(searched):
    assert set(searched.curves.n_conversations) == {12}
    assert set(searched.summary.n_conversations) == {12, 36}


def test_a_plot_names_its_best_value_its_sample_and_what_was_not_pruned(searched):
    sheet = next(sheet for _, _, name, sheet in plots.sheets(searched.advice.summary) if name == "top_k-top_k")
    labels = [text.get_text() for text in sheet.figure.legends[0].get_texts()]
    assert [label for label in labels if "best: top_k=1," in label]
    assert "nothing was pruned" in labels
    assert "12 conversations and 24 probes" in " ".join(sheet.figure.texts[-1].get_text().split())


def test_a_functions_own_arguments_are_swept_and_two_cells_are_paired(sweep, small):
    run = sweep(data=small, strategies=[{"name": own_functions.last, "count": [1, 11, 14]}])
    assert run.curves[(run.curves.axis == "count") & (run.curves.metric == "evidence_recall")]["mean"].tolist() == [
        0,
        0.5,
        1,
    ]
    difference = run.difference("last count=11", "last count=14").set_index("metric")
    assert difference.difference["evidence_recall"] == -0.5


def test_both_runs_of_a_comparison_are_priced_again(sweep, small, command):
    job = {"data": small, "strategy": {"name": "sliding_window", "turns": 2}}
    ran = command("report", f"run={sweep(**job).path}", f"against={sweep(**job).path}", "prices.input=70")
    assert "0 of 24 cases changed" in ran.out
    assert "Before" not in ran.out


def test_the_decision_is_the_first_line(command, small):
    ran = command("sweep", f"data={small}", "answerer=none", "strategy=sliding_window", "strategy.turns=2")
    assert ran.out.startswith("Do not prune")
