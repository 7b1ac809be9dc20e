"""Each setting has one standing, and the advice follows from the standings."""

import json
import random
from pathlib import Path

import pytest

import prunebench
from tests.helpers import agent_run, exchanges
from tests.lockers import chat, code, lockers, saved, window

TOKENS = {"objective": "tokens"}
# The facts are 4 turns with 6 after them, so a window of 11 turns keeps them all, and one of 10 loses the first.
SAFE, LOSES_A_QUARTER, LOSES_ALL = window(11), window(10), window(3)


def standings(run):
    table = run.summary.drop_duplicates(["strategy", "params"])
    return {f"{row.strategy} {row.params}": row.standing for row in table.itertuples()}


def standing(run, setting):
    params = {key: value for key, value in setting.items() if key != "name"}
    return standings(run)[f"{setting['name']} {json.dumps(params)}"]


def test_the_cheapest_safe_setting_is_advised(sweep):
    run = sweep(**lockers(40, before=8), strategies=[window([14, 11, 10])], **TOKENS)
    assert [standing(run, window(turns)) for turns in (14, 11, 10)] == ["safe", "safe", "worse"]
    assert (run.recommendation.outcome, run.recommendation.params) == ("recommend", {"turns": 11})
    assert run.recommendation.sentence.startswith("Use sliding_window. It sends")


@pytest.mark.parametrize(
    ("count", "setting", "outcome", "heading"),
    [
        (4, SAFE, "cannot_tell", "Do not change anything yet."),
        (40, LOSES_ALL, "do_not_prune", "Do not prune."),
    ],
)
def test_with_nothing_safe_there_is_no_line_to_paste(count, setting, outcome, heading, sweep):
    advice = sweep(**lockers(count, before=8), strategy=setting, **TOKENS).recommendation
    assert (advice.outcome, "python" in advice) == (outcome, False)
    assert advice.sentence.startswith(heading)
    assert "tolerance" not in json.dumps([advice.sentence, advice.next_step, advice.how_sure])


def test_too_little_data_asks_for_one_number_and_the_leader_is_no_runner_up(sweep):
    advice = sweep(**lockers(6, before=8), strategies=[window([14, 11])], **TOKENS).recommendation
    assert advice.lead["params"] == {"turns": 11}
    assert [each["params"] for each in advice.runners_up] == [{"turns": 14}]
    assert json.dumps(advice).count("more chats") == 1


def test_copies_of_one_conversation_settle_nothing(sweep):
    run = sweep(data=[agent_run(24)] * 40, strategy="working_set", **TOKENS)
    assert run.summary.n_conversations.max() == 1
    assert run.recommendation.outcome != "recommend"


def test_a_large_loss_that_is_not_shown_ranks_below_a_small_one_that_is(sweep):
    def forgets_two_chats(messages):
        is_hit = any(f"({number}.0)" in str(messages) for number in (0, 1))
        return messages[:1] + messages[-1:] if is_hit else messages[:1] + (messages[3:] or messages[1:])

    run = sweep(**lockers(5, before=1), strategies=[forgets_two_chats, LOSES_A_QUARTER], **TOKENS)
    assert (standings(run)["forgets_two_chats {}"], standing(run, LOSES_A_QUARTER)) == ("looks worse", "worse")
    assert "the best loses 25%" in run.recommendation.sentence


def test_the_advice_is_against_todays_setting(sweep):
    job = lockers(40, before=8)
    run = sweep(**job, strategy=SAFE, current=LOSES_ALL, context_limit=330)
    advice = run.recommendation
    assert standings(run)["full {}"] == "unusable"
    assert (advice.outcome, advice.params, advice.current["params"]) == ("recommend", {"turns": 11}, {"turns": 3})
    assert advice.sentence.startswith(
        "Switch to sliding_window turns=11. Within 330 tokens, it keeps the facts for 100%"
    )
    assert advice.saving["dollars"] < 0


@pytest.mark.parametrize(
    ("today", "other", "outcome"),
    [
        (SAFE, window(14), "keep_current"),
        (SAFE, LOSES_ALL, "keep_current"),
        (window(14), SAFE, "recommend"),  # no worse, and cheaper
        (LOSES_A_QUARTER, LOSES_ALL, "do_not_prune"),  # the full history is shown to be better
        ("full", LOSES_ALL, "keep_current"),
        ("full", SAFE, "recommend"),
    ],
)
def test_a_switch_must_be_shown_to_be_better_or_no_worse_and_cheaper(today, other, outcome, sweep):
    assert sweep(**lockers(40, before=8), strategy=other, current=today, **TOKENS).recommendation.outcome == outcome


def test_todays_setting_may_be_the_teams_own_function(command):
    job = [f"{name}={value}" for name, value in lockers(40, before=8).items()]
    job += ["answerer=none", "strategy=sliding_window", "strategy.turns=11", "objective=tokens"]
    Path("our_history.py").write_text("def newest(messages):\n    return messages[:1] + messages[-5:]\n")
    assert command("sweep", *job, "current=our_history.newest").out.startswith("Switch to sliding_window.")
    assert "Today: fifo max_tokens=90" in command("sweep", *job, "current={name:fifo,max_tokens:90}").out


def test_a_gate_gives_no_advice(gate):
    result = gate(**lockers(6), strategy=LOSES_ALL, context_limit=150, out="run")
    assert result.exit_code == 3
    prunebench.report("run", out="again")
    for folder in ("run", "again"):
        assert json.loads(Path(folder, "recommendation.json").read_text())["outcome"] == "cannot_tell"
        page = Path(folder, "report.html").read_text("utf-8")
        assert "This setting loses what it needs." in page
        assert "Recommended" not in page


def test_a_wider_tolerance_does_not_let_the_bill_rise(gate):
    def pads(messages):
        return [*messages[:-1], messages[-1] | {"content": messages[-1]["content"] + " please" * 25}]

    job = {**lockers(6), "strategy": pads, "rule": "point", "prices": "no_cache"}
    result = gate(**job, tolerance=0.21)
    (cost,) = (each for each in result.record["comparisons"][0]["metrics"] if each["metric"] == "cost")
    assert 0.05 < cost["drift"] < 0.21
    assert result.exit_code == 3
    assert gate(**job, tolerance={"cost": 0.21}).passed


def test_a_finished_run_is_gated_at_its_own_tolerance(sweep, gate):
    run = sweep(**lockers(40), strategy=LOSES_A_QUARTER, tolerance=0.5, **TOKENS)
    assert [gate(run=run.path, **terms).exit_code for terms in ({}, {"tolerance": 0.05})] == [0, 3]


def test_a_log_with_no_times_gives_the_cost_with_no_cache_too(sweep):
    chats = [chat(number, before=90) for number in range(3)]
    advice = sweep(**saved(chats), strategy=window(70)).recommendation
    assert "costs" in advice.sentence
    assert "no times, so the cost assumes no pauses. With no prompt cache, it would save" in advice.how_sure


def test_the_terms_of_the_demo_end_where_data_is_given(command):
    demo = command("sweep", "limit=1", "answerer=none", "out=demo")
    assert demo.out.startswith(
        "prunebench sweep data=demo_chats context_limit=2000 'current={name:fifo,max_tokens:2000}'"
    )
    assert "Today: fifo max_tokens=2000" in demo.out
    own = command("sweep", "data=demo_chats", "limit=1", "answerer=none", "out=own")
    assert "Today" not in own.out
    assert json.loads(Path("own/recommendation.json").read_text())["terms"]["context_limit"] is None


VERDICTS = {"safe": 0, "worse": 3, "unusable": 3, "looks safe": 4, "looks worse": 4, "needs a model": 4}


@pytest.mark.parametrize("seed", range(16))
def test_the_advice_the_standings_and_the_exit_code_never_disagree(seed, sweep, gate):
    draw = random.Random(seed)
    chats = [chat(n, draw.choice([0, 8]), draw.choice([2, 5, 6, 6, 6])) for n in range(draw.choice([3, 12, 45]))]
    pool = [*map(window, (3, 10, 11, 14)), *({"name": "fifo", "max_tokens": size} for size in (200, 900))]
    settings, today = draw.sample(pool, 3), draw.choice([None, None, "full", *pool])
    terms = {"context_limit": draw.choice([None, 330, 100]), "tolerance": draw.choice([0.05, 0.3]), **TOKENS}
    run = sweep(**saved(chats), strategies=settings, current=today, **terms)
    advice, all_standings = run.recommendation, standings(run)
    assert run.summary.groupby(["strategy", "params"]).standing.nunique().eq(1).all()
    for setting in settings:
        result = gate(run=run.path, strategy=setting, out=f"gate-{seed}")
        assert (result.exit_code, result.record["standing"]) == (
            VERDICTS[standing(run, setting)],
            standing(run, setting),
        )
    tokens = run.summary.query("metric == 'tokens'").set_index(["strategy", "params"])["mean"]
    saving = {key: size for key, size in tokens.items() if size < 0.9 * tokens["full", "{}"]}
    safe = {key: size for key, size in saving.items() if all_standings[" ".join(key)] == "safe"}
    fits = all_standings["full {}"] == "safe"
    if advice.outcome == "recommend":
        chosen = advice.strategy, json.dumps(advice.params)
        assert advice.standing == all_standings[" ".join(chosen)] != "unusable"
        assert advice.standing == "safe" or not (fits or safe)
        assert tokens[chosen] <= min(safe.values(), default=tokens[chosen])
        assert advice.params != advice.get("current", {}).get("params")
    elif advice.outcome == "keep_current":
        assert today is not None
    else:
        assert not safe
        assert advice.outcome == "cannot_tell" or fits
    usable = [setting for setting in settings if standing(run, setting) != "unusable"]
    if usable:  # a baseline of one of them passes itself, and fails nothing that is no worse
        gate(run=run.path, strategy=usable[0], baseline="baseline.json", update_baseline=True)
        for setting in usable:
            result = gate(run=run.path, strategy=setting, baseline="baseline.json", out=f"gate-{seed}")
            assert result.record["verdict"] == result.verdict.name == result.sentence.partition(":")[0]
            assert result.passed or setting is not usable[0]
            assert result.exit_code != 3 or result.record["cases_worse"]


def test_advice_on_bare_chats_says_how_little_it_sees(sweep):
    def with_a_late_use(number):
        log = chat(number, before=8)
        return log | {
            "messages": [*log["messages"], *exchanges([("The black one?", f"It is {code(number, 'black')}.")])]
        }

    advice = sweep(data=[*map(with_a_late_use, range(6))], strategy=window(9), **TOKENS).recommendation
    assert "(state_kept), which sees only about a third of the turns that forget" in advice.how_sure


def test_to_keep_today_names_the_score_that_stops_a_switch(sweep):
    def is_short(case):
        return float(len(case.pruned) < 10)

    job = {"strategy": SAFE, "current": LOSES_ALL, "context_limit": 330, "metrics": [is_short]}
    advice = sweep(**lockers(8, before=8), **job).recommendation
    assert advice.outcome == "keep_current"
    assert advice.sentence.endswith("Against today, the closest loses 100% on is_short.")
