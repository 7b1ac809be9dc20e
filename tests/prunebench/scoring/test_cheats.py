"""A score is worth what it refuses. No cheat may pass or be recommended, and what loses nothing must pass."""

import json

import pytest

import prunebench
from golden_datasets import load
from tests.helpers import assistant, means, public, tool_round, user
from tests.prunebench.scoring.cheats import HARMLESS, OF_ANY_LOG, OF_CODE

A_STEP_BETWEEN = tool_round("x", {}, "Nothing new.")


def coding_run(seed):
    """It looks a ticket up, reads the file that this names, edits it, and closes the ticket."""
    log = [{"role": "system", "content": "You are a coding agent. Never push, and do not guess."}]
    for task in range(3):
        mark = f"{seed}{task}"
        ticket = {
            "ticket_id": f"TK-{mark}771",
            "owner": f"ann_{mark}9",
            "file": f"src/tax_{mark}.py",
            "build": f"b{mark}55",
        }
        source = [
            f"{'    ' * (1 + row % 2)}{word}_{mark} = total({row})  "
            for row, word in enumerate(["zeta", "alpha", "mid", "beta"] * 3)
        ]
        log += [
            user(f"Please mend the rounding in the next open ticket, which is task {mark}, and then close it."),
            *tool_round("a", {"status": "open"}, json.dumps(ticket)),
            *tool_round("b", {"path": ticket["file"]}, "\n".join(source)),
            *tool_round("c", {"path": ticket["file"], "old": "\n".join(source[:3]), "new": "pass"}, "Edited."),
            *tool_round("d", {"ticket_id": ticket["ticket_id"], "owner": ticket["owner"]}, "Closed."),
            assistant("Done."),
        ]
    return log


def in_anthropics_form(message):
    if message["role"] == "tool":
        return user([{"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": message["content"]}])
    if calls := message.get("tool_calls"):
        id, function = calls[0]["id"], calls[0]["function"]
        arguments = json.loads(function["arguments"])
        return assistant([{"type": "tool_use", "id": id, "name": function["name"], "input": arguments}])
    return message


def passing(sweep, data, run):
    """The settings of one run share its error rate, so each that looks safe there is gated again on its own."""
    hopeful = set(run.summary.query("standing in ('safe', 'looks safe') and strategy != 'full'").strategy)
    pruners = OF_ANY_LOG | OF_CODE | HARMLESS
    alone = {name: sweep(data=data, strategy=pruners[name], objective="tokens") for name in hopeful}
    return {name for name, own in alone.items() if prunebench.gate(run=own).passed}


@pytest.mark.parametrize("kind", ["coding", "tau-bench"])
def test_no_cheat_passes_and_every_harmless_change_does(kind, sweep):
    if kind == "coding":
        data, cheats = [coding_run(seed) for seed in range(30)], OF_ANY_LOG | OF_CODE
    else:
        runs = json.loads(public("tau-bench/gpt-4o-airline.json").read_text("utf-8"))
        data, cheats = [run["traj"] for run in runs[:40]], OF_ANY_LOG
    by_tokens = sweep(data=data, strategies=[*(cheats | HARMLESS).values()], objective="tokens")
    for run in (by_tokens, prunebench.report(run=by_tokens, objective="cost")):
        assert run.summary.query("verdict == 'PASS'").strategy.isin(HARMLESS).all()
        assert run.recommendation.get("strategy") not in cheats
    assert passing(sweep, data, by_tokens) == set(HARMLESS)


def test_no_cheat_passes_on_anthropics_blocks(sweep):
    data = [[in_anthropics_form(message) for message in coding_run(seed)[1:]] for seed in range(30)]
    cheats = {name: cheat for name, cheat in (OF_ANY_LOG | OF_CODE).items() if not name.startswith("system")}
    run = sweep(data=data, strategies=[*(cheats | HARMLESS).values()], objective="tokens")
    assert passing(sweep, data, run) == set(HARMLESS)


def test_a_verdict_on_a_rewrite_says_that_no_model_has_read_it(sweep):
    run = sweep(data=[coding_run(seed) for seed in range(3)], strategy=HARMLESS["a_heading"])
    assert "no model has read the rewritten history" in " ".join(prunebench.gate(run=run).notes)


def test_a_note_that_says_which_id_is_which_keeps_its_credit(sweep):
    def noted(messages):
        note = "The order is ZX-4471, and the refund is RF-9902."
        return [message | {"content": note} if message["role"] == "tool" else message for message in messages]

    def confused(messages):
        note = "The refund is ZX-4471, and the order is RF-9902."
        return [message | {"content": note} if message["role"] == "tool" else message for message in messages]

    found = tool_round("a", {}, '{"order_id": "ZX-4471", "refund_id": "RF-9902", "state": "open"}')
    run = sweep(
        data=[[user("Cancel it."), *found, *A_STEP_BETWEEN, *tool_round("b", {"order_id": "ZX-4471"}, "ok")]],
        strategies=[noted, confused],
    )
    assert means(run, "noted", "state_kept") == [1]
    assert means(run, "confused", "state_kept") == [0]


@pytest.mark.parametrize(("logged", "rewritten"), [(2, None), (None, 2)])
def test_json_keeps_its_credit_however_it_is_laid_out(logged, rewritten, sweep):
    issues = [{"number": 4470 + n, "title": "Mend it", "owner": {"id": f"u-77{n}"}, "open": True} for n in range(3)]

    def laid_out(messages):
        text = json.dumps({"issues": issues}, indent=rewritten)
        return [message | {"content": text} if message["role"] == "tool" else message for message in messages]

    found = tool_round("a", {}, json.dumps({"issues": issues}, indent=logged))
    log = [user("Take one."), *found, *A_STEP_BETWEEN, *tool_round("b", {"number": 4471, "owner": "u-771"}, "ok")]
    assert means(sweep(data=[log], strategies=[laid_out]), "laid_out", "state_kept") == [1]


def test_a_step_needs_no_line_number_stock_command_or_description_of_its_own(sweep):
    status = {"command": "git status", "description": "Show the tree's state"}
    log = [user("Go."), *tool_round("a", status, "   120→x = 1\nsee src/tax.py"), *tool_round("b", status, "clean")]
    log += tool_round("c", {"path": "src/tax.py", "offset": 120}, "ok")
    assert [probe.state for probe in load([log])[0].probes] == [(), (), (("src/tax.py",),)]


def test_the_newest_result_earns_nothing_but_to_lose_its_value_counts(sweep):
    def without_the_newest_result(messages):
        return [*messages[:-1], messages[-1] | {"content": "-"}] if messages[-1]["role"] == "tool" else messages

    log = [
        user("Refund it."),
        *tool_round("a", {}, '{"order": "ZX-4471"}'),
        *tool_round("b", {}, '{"card": "CC-9902"}'),
    ]
    log += tool_round("c", {"order": "ZX-4471", "card": "CC-9902"}, "ok")
    run = sweep(data=[log], strategies=["empty", without_the_newest_result])
    assert means(run, "empty", "state_kept") == [0]
    assert means(run, "without_the_newest_result", "state_kept") == [0.5]
