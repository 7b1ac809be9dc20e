import json
import subprocess
import sys
from itertools import pairwise

from prunebench.formats.validity import blame
from strategies import explain, prune
from tests.helpers import CHAT, agent_run, exchanges, means, user

STEPS = 70
RUN = agent_run(STEPS)[:-1]


def test_it_appends_between_edits_and_notes_what_it_clears():
    sent = [prune(RUN[:end], "working_set", aggressiveness=0.5) for end in range(2, len(RUN) + 1, 2)]
    edits = sum(now[: len(before)] != before for before, now in pairwise(sent))
    assert 2 <= edits <= 10
    assert len(json.dumps(sent[-1])) < len(json.dumps(RUN)) / 2
    assert sent[-1][:2] == RUN[:2]
    assert sent[-1][-4:] == RUN[-4:]
    assert sent[-1][2::2] == RUN[2::2]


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

    assert tokens(aggressiveness=0) > tokens(aggressiveness=1)
    assert tokens(max_tokens=3000) <= 3000


def test_a_long_chat_keeps_its_prefix_and_retrieves_after_it(models):
    filler = [(f"What of topic {n}?", f"Topic {n} is a long story. " + "It goes on and on. " * 110) for n in range(60)]
    filler[5] = ("Suggest a name for my boat.", "Call your boat Seabiscuit. " + "It goes on and on. " * 110)
    first, second = (
        prune([*exchanges(filler), user(asked)], "working_set", aggressiveness=1, models=models)
        for asked in ("Which name did you suggest for my boat?", "What of topic 40?")
    )
    assert first[:-3] == second[:-3]
    assert len(str(first)) < len(str(filler)) / 2
    assert "Seabiscuit" in str(first[-3:])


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
