import datasets
import pandas as pd
import pytest

import prunebench
from prunebench.errors import PrunebenchError
from tests import own_functions
from tests.helpers import (
    CHAT,
    agent_run,
    exchanges,
)

pytestmark = pytest.mark.usefixtures("command")


def mean(run, strategy, metric, column="mean"):
    table = run.summary
    return table[(table.strategy == strategy) & (table.metric == metric)][column].tolist()


def test_functions_and_tables_stand_where_names_do(sweep):
    def says_rain(case):
        return float("rain" in str(case.pruned)) if "rain" in str(case.full) else None

    logs = [{"messages": exchanges([*CHAT[:3], (CHAT[3][0], reply)])} for reply in ("Yes.", "No.")]
    rows = pd.DataFrame([{"conversation_id": n, **m} for n, log in enumerate(logs) for m in log["messages"]])
    for data in (rows, logs, datasets.Dataset.from_list(logs)):
        run = sweep(
            data=data,
            strategies=["fifo", own_functions.last],
            grid={"fifo": {"max_tokens": 999}, "last": {"count": [1, 7]}},
            metrics=[says_rain],
        )
        assert mean(run, "last", "says_rain") == [0.25, 1]
        assert mean(run, "last", "says_rain", "n_conversations") == [
            2,
            2,
        ]
    again = prunebench.load_run(run.path)
    assert again.summary.equals(run.summary)
    assert list(again.summary) == list(pd.read_csv(run.path / "summary.csv"))
    assert len(again.cases) == 32
    assert again.recommendation.outcome == run.recommendation["outcome"]
    assert "srcdoc" in again._repr_html_()
    assert "says_rain" in again._repr_html_()


def test_a_users_metric_gates_in_its_own_direction(small, cache):
    def length(case):
        return len(str(case.pruned))

    job = {
        "data": small,
        "answerer": "none",
        "cache": cache,
        "metrics": [length],
        "strategy": own_functions.spaced,
        "rule": "point",
    }
    assert prunebench.gate(**job, objective="tokens").passed
    length.higher_is_better = False
    assert prunebench.gate(**job, objective="tokens", tolerance={"length": 0.001}).verdict.name == "FAIL"


def test_a_chains_steps_are_axes(sweep):
    steps = [{"name": "mask_tool_results", "keep_last": [1, 2]}, {"name": "stepped_fifo", "max_tokens": [200, 9000]}]
    run = sweep(data=[agent_run(6, lines=10)], grid={"chain": {"steps": steps}})
    tokens = mean(run, "chain", "tokens")
    assert len(tokens) == 4
    assert tokens[0] < tokens[1] < tokens[3]
    assert mean(run, "chain", "valid") == [1] * 4
    log, chosen = (
        agent_run(6, lines=10)[:-1],
        [{"name": "mask_tool_results", "keep_last": 1}, {"name": "fifo", "max_tokens": 300}],
    )
    assert prunebench.prune(log, "chain", steps=chosen) == prunebench.prune(
        prunebench.prune(log, "mask_tool_results", keep_last=1), "fifo", max_tokens=300
    )


def test_a_metric_that_raises_on_every_case_is_an_error(sweep, small):
    with pytest.raises(PrunebenchError, match="raises raised KeyError"):
        sweep(data=small, strategy="fifo", metrics=[own_functions.raises])
