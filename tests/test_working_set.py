"""`working_set`, the peers that it is measured beside, and the search that finds it."""

import json
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from prunebench.formats.validity import blame
from strategies import explain, prune
from tests.helpers import CHAT, agent_run, assistant, exchanges, means, tool_round, user

STEPS = 70
RUN = agent_run(STEPS)[:-1]


def test_it_appends_between_edits_and_notes_what_it_clears():
    sent = [prune(RUN[:end], "working_set") for end in range(2, len(RUN) + 1, 2)]
    edits = sum(now[: len(before)] != before for before, now in pairwise(sent))
    assert 2 <= edits <= 10 and len(json.dumps(sent[-1])) < len(json.dumps(RUN)) / 2
    assert sent[-1][:2] == RUN[:2] and sent[-1][-4:] == RUN[-4:]
    assert all(f"src/part_{step}.py" in str(sent[-1]) for step in range(STEPS))


def test_a_new_process_gives_the_same_output():
    for end in range(2, len(RUN) + 1, 2):
        prune([*RUN[:end], user("A request that got no reply.")], "working_set")
        live = prune(RUN[:end], "working_set")
    script = "import json, sys, strategies; print(json.dumps(strategies.prune(json.load(sys.stdin), 'working_set')))"
    ran = subprocess.run(
        [sys.executable, "-c", script], input=json.dumps(RUN), capture_output=True, text=True, check=True
    )
    assert json.loads(ran.stdout) == live


def test_it_changes_nothing_where_pruning_cannot_pay():
    for log in (agent_run(3)[:-1], [*exchanges(CHAT * 20), user("And?")]):
        assert prune(log, "working_set") == log


def test_the_dial_and_the_budget(models):
    def tokens(**params):
        pruned = explain(RUN, "working_set", **params)
        assert blame(pruned) == ([], [])
        return pruned.tokens(models.tokenizer)

    assert tokens(aggressiveness=0) > tokens(aggressiveness=1) and tokens(max_tokens=3000) <= 3000


def test_a_stale_result_goes_before_an_older_one_and_a_lapsed_cache_is_a_free_edit():
    def log(minutes):
        read = [
            tool_round(id, {"path": path}, f"{id} line\n" * size)
            for id, path, size in (("old", "a.py", 3000), ("stale", "b.py", 3000), ("new", "b.py", 3000))
        ]
        messages = [user("Go"), *read[0], *read[1], *read[2]]
        return [m | {"timestamp": f"2026-01-05T09:{minutes * (n == 6):02}:00"} for n, m in enumerate(messages)]

    assert [explain(log(10), "working_set").decisions[index].action for index in (2, 4, 6)] == [
        "kept",
        "summarised",
        "kept",
    ]


def test_a_long_chat_keeps_its_prefix_and_retrieves_after_it(models):
    filler = [(f"What of topic {n}?", f"Topic {n} is a long story. " + "It goes on and on. " * 110) for n in range(60)]
    filler[5] = ("Suggest a name for my boat.", "Call your boat Seabiscuit. " + "It goes on and on. " * 110)
    first, second = (
        prune([*exchanges(filler), user(asked)], "working_set", aggressiveness=1, models=models)
        for asked in ("Which name did you suggest for my boat?", "What of topic 40?")
    )
    assert first[:-3] == second[:-3] and len(str(first)) < len(str(filler)) / 2 and "Seabiscuit" in str(first[-3:])


def test_a_chat_whose_cache_keeps_lapsing_is_thinned_sooner(models):
    filler = [(f"What of topic {n}?", f"Topic {n} is a long story. " + "It goes on and on. " * 110) for n in range(24)]
    log = [*exchanges(filler), user("And?")]
    daily = [message | {"timestamp": f"2026-01-{1 + n // 2:02}T09:00:00"} for n, message in enumerate(log)]
    assert prune(log, "working_set", models=models) == log
    assert len(prune(daily, "working_set", models=models)) < len(daily)


def test_masking_in_batches_keeps_the_cache(sweep):
    run = sweep(data=[agent_run(24)], grid={"mask_tool_results": {"batch_tokens": [0, 10_000], "keep_last": 8}})
    each_request, in_batches = means(run, "mask_tool_results", "cost_ratio")
    assert in_batches < each_request


@pytest.mark.parametrize(
    ("name", "params", "sign"),
    [
        ("langchain_clear", {"trigger": 500}, "[cleared]"),
        ("langchain_summarize", {"trigger_tokens": 700, "keep_messages": 4}, "summary of the conversation"),
        ("litellm_trim", {"max_tokens": 600}, "Next."),
        ("agents_trim", {"recent_turns": 1}, "Trimmed"),
        ("anthropic_clear", {"trigger": 500}, "Tool result cleared"),
        pytest.param("llmlingua2", {}, "Next.", marks=pytest.mark.slow),
    ],
)
def test_a_peer_prunes_by_its_own_rules(name, params, sign, models):
    log = [*agent_run(8, lines=14), user("Next.")]
    pruned = prune(log, name, models=models, **params)
    assert len(str(pruned)) < 0.85 * len(str(log)) and sign in str(pruned) and pruned[-1] is log[-1]
    assert name == "llmlingua2" or prune(log[:4], name, models=models) == log[:4]


def test_the_search_fits_its_grid_to_agent_runs_and_decides(sweep, capsys):
    run = sweep(data=[agent_run(24, seed, lines=100) for seed in range(12)])
    advice, tried = run.recommendation, run.cases.groupby("cell").conversation.nunique()
    assert advice.outcome == "recommend" and advice.cost_ratio < 0.9 and advice.saving["low"] > 0 and advice.runners_up
    assert (tried == 12).sum() == 3 and set(tried) <= {3, 4, 12}  # full, oracle and the choice
    assert "Left out sliding_window" in run.manifest["left_out"][0] and "Runners-up" in capsys.readouterr().out
    assert min(cell["params"].get("max_tokens", 9999) for cell in run.manifest["cells"]) > 2000
    assert json.loads(Path(run.path, "recommendation.json").read_text()) == advice


def test_a_cell_that_overflows_once_is_reported_with_the_nearest_that_fits(sweep):
    log = [*agent_run(60, lines=2)[:-1], *tool_round("big", {}, "word " * 900), assistant("Done.")]
    run = sweep(data=[log], grid={"stepped_fifo": {"max_tokens": [500, 1500]}})
    (why,) = [cell["why_not"] for cell in run.recommendation.runners_up if cell["params"] == {"max_tokens": 500}]
    assert "1 of 62 requests" in why and "fits is stepped_fifo max_tokens=1500" in why
