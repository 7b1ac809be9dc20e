import json
import re
from pathlib import Path

import pytest

from tests.helpers import agent_run, assistant, exchanges, tool_round, user, write_lines

pytestmark = pytest.mark.usefixtures("command")


def test_a_cell_that_is_dear_on_short_chats_is_found_where_others_are_long(sweep):
    ids = [f"c{number}" for number in range(18)]
    short = ids[::2]
    lines = []
    for id in ids:
        messages = exchanges((f"{id} {turn} " + "word " * 300, "Noted.") for turn in range(12 if id in short else 150))
        lines += [{"prunebench_golden": 1, "conversation": id}]
        lines += [{"id": index, "message": message} for index, message in enumerate(messages)]
        lines += [{"probe": f"p{n}", "question": "What was that?", "evidence": [len(messages) - 2]} for n in range(20)]
    job = {"data": write_lines("chats.jsonl", lines), "strategy": {"name": "sliding_window", "turns": 4}}
    advice = sweep(**job, search="staged").recommendation
    assert advice.outcome == "recommend"
    assert advice["cost_ratio"] < 0.8
    first = sweep(**job, limit=1).summary
    assert first[(first.strategy == "sliding_window") & (first.metric == "cost_ratio")]["mean"].item() > 1.2


def test_the_search_fits_its_grid_to_agent_runs_and_decides(sweep):
    run = sweep(data=[agent_run(24, seed, lines=100) for seed in range(12)], tolerance=0.15)
    advice, tried = run.recommendation, run.cases.groupby("cell").conversation.nunique()
    assert advice.outcome == "recommend"
    assert advice.cost_ratio < 0.9
    assert advice.saving["low"] > 0
    assert advice.runners_up
    assert set(tried) == {12}  # it is affordable to run everything on everything
    assert "sliding_window" in " ".join(run.manifest["left_out"])
    assert "sliding_window" not in set(run.cases.strategy)
    assert run.cases.error.isna().all()  # no budget is below what must stay
    assert json.loads(Path(run.path, "recommendation.json").read_text()) == advice


def test_a_cell_that_overflows_once_is_reported_with_the_budget_that_would_fit(sweep):
    log = [*agent_run(60, lines=2)[:-1], *tool_round("big", {}, "word " * 900), assistant("Done.")]
    run = sweep(data=[log], grid={"stepped_fifo": {"max_tokens": [500, 1500]}})
    rows = run.summary.query("strategy == 'stepped_fifo' and metric == 'valid'")
    assert list(rows.standing) == ["unusable", "looks safe"]
    why = re.search(r"it gave no history for 1 request: .*? from max_tokens=(\d+)", run.report.read_text("utf-8"))
    enough = int(why[1])
    at_the_edge = sweep(data=[log], grid={"stepped_fifo": {"max_tokens": [enough - 1, enough]}})
    assert list(at_the_edge.cases.dropna(subset="error").cell) == [f"stepped_fifo max_tokens={enough - 1}"]


def test_logs_with_no_questions_get_no_answer_scores_and_the_run_says_why(sweep):
    run = sweep(data=[[user("Where is the key?"), assistant("Under the mat.")]], strategy="fifo", answerer="local")
    assert "faithfulness" not in set(run.summary.metric)
    assert "questions=" in run.report.read_text("utf-8")
