"""What `working_set` must never clear, and what its notes say."""

import json
from itertools import pairwise

import pytest

from strategies import explain, prune
from tests.helpers import assistant, exchanges, user

NEEDLE = "Leave issued invoices exactly as they are"
LONG = "\n".join(f"clause {number} goes on at some length" for number in range(60)) + f"\n{NEEDLE}"


def step(name, arguments, result, **more):
    id = f"t{hash(json.dumps([name, arguments, result, more]))}"
    call = {"type": "tool_use", "id": id, "name": name, "input": arguments}
    return [assistant([call]), user([{"type": "tool_result", "tool_use_id": id, "content": result, **more}])]


def source(name):
    return "\n".join(f"    total = total + rate_of({name!r}) * quantity  # case {row}" for row in range(90))


def work(steps, first=0):
    return [m for n in range(first, first + steps) for m in step("Read", {"file_path": f"src/u{n}.py"}, source(n))]


def sent(*middle, task="Apply the new tax rules of TAX-12.", **params):
    return json.dumps(prune([user(task), *middle, *work(40)], "working_set", **{"aggressiveness": 0.5, **params}))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("AskUserQuestion", {}),
        ("consult", {"question": "And issued invoices?"}),
        ("Skill", {"skill": "invoicing"}),
        ("Read", {"file_path": "docs/AGENTS.md"}),
        ("mcp__tracker__get_issue", {"id": "TAX-12"}),
        ("ExitPlanMode", {}),
        ("todo_read", {}),
        ("Task", {}),
        ("research", {"prompt": "Find out how invoices are issued. " * 10}),
        ("mcp__ours__ledger", {}),
    ],
)
def test_what_cannot_be_fetched_again_stays(name, arguments):
    assert NEEDLE in sent(*step(name, arguments, LONG), aggressiveness=1, keep_tools=["mcp__ours__*"])


@pytest.mark.parametrize("name", ["Bash", "get_task_logs", "explain_query"])
def test_an_ordinary_result_goes(name):
    assert NEEDLE not in sent(*step(name, {"command": "make"}, LONG))


def test_a_deferred_tools_reference_stays():
    found = [{"type": "text", "text": LONG}, {"type": "tool_reference", "tool_name": "post_ledger"}]
    assert "tool_reference" in sent(*step("find", {"query": "ledger"}, found), aggressiveness=1)


def test_masking_keeps_the_named_tools():
    log = [user("Go."), *step("ledger", {}, LONG), *work(5)]
    assert NEEDLE in str(prune(log, "mask_tool_results", keep_tools="Ledger"))
    assert NEEDLE not in str(prune(log, "mask_tool_results"))


@pytest.mark.parametrize("steps_between", [1, 40])
def test_a_result_that_a_later_one_points_to_stays_or_comes_back(steps_between):
    read = ("Read", {"file_path": "src/rounding.py"})
    stub = step(*read, "File unchanged since last read. Use the earlier result.")
    assert NEEDLE in sent(*step(*read, LONG), *work(steps_between, first=100), *stub, aggressiveness=1)


def test_the_same_call_with_another_result_does_not_make_the_first_stale():
    def first_is_kept(second_result):
        rounds = [*step("poll", {}, LONG * 30), *step("poll", {}, second_result), *step("ls", {}, "a")]
        log = [m | {"timestamp": f"2026-01-05T09:{30 * (n == 6):02}:00"} for n, m in enumerate([user("Go."), *rounds])]
        return explain(log, "working_set").decisions[2].action == "kept"

    assert first_is_kept(source("other") * 8)
    assert not first_is_kept(LONG * 30 + "\nand more")


def test_every_call_stays_whole_and_each_note_is_its_own_calls():
    writes = [m for n in range(8) for m in step("Write", {"file_path": f"n{n}.py", "content": source(n)}, LONG)]
    log = [user("Go."), *writes, *work(40)]
    pruned = prune(log, "working_set", aggressiveness=1)
    assert pruned[1::2] == log[1::2]
    assert pruned[2]["content"][0]["content"].startswith("[Cleared to save room: this Write call ran, with 61 lines")


@pytest.mark.parametrize("flag", [{"is_error": True}, {}])
def test_a_note_says_that_its_call_failed(flag):
    text = sent(*step("Bash", {"command": "make migrate"}, f"{LONG}\nFAILED: rolled back", **flag))
    assert NEEDLE not in text
    assert "FAILED: rolled back" in text
    assert ("this Bash call failed" in text) == bool(flag)


def test_files_stay_longer_in_a_run_that_edits_them_late():
    def still_there(gap):
        log = [user("Go.")]
        for number in range(4):
            edit = step("Edit", {"file_path": f"src/u{100 * number}.py", "old": "a", "new": "b"}, "Edited.")
            log += [*work(gap, first=100 * number), *edit]
        return json.dumps(prune([*log, *work(40, first=900)], "working_set")).count("# case 89")

    assert still_there(gap=30) > 2 * still_there(gap=1)


def test_a_file_that_has_been_edited_goes_sooner_than_one_that_waits_for_its_first_edit():
    def after_a_pause(*touching_it):
        log = [user("Go."), *work(30), *step("Read", {"file_path": "src/tax.py"}, LONG), *touching_it, *work(8, 100)]
        timed = [message | {"timestamp": "2026-01-05T09:00:00"} for message in log]
        return json.dumps(prune([*timed, user("Go on.") | {"timestamp": "2026-01-05T12:00:00"}], "working_set"))

    assert NEEDLE in after_a_pause(*step("Grep", {"path": "src/tax.py"}, "One match."))
    assert NEEDLE not in after_a_pause(*step("Edit", {"file_path": "src/tax.py", "old": "a", "new": "b"}, "Edited."))


def test_a_short_run_is_left_whole():
    log = [user("Go."), *(m for n in range(3) for m in step("lookup", {"id": n}, source(n)))]
    log += [m for n in range(30) for m in step("note", {"id": n}, "Done.")]
    assert prune(log, "working_set") == log


def test_it_edits_less_where_a_write_costs_more():
    def edits(write):
        log = [user("Go."), *work(70)]
        outputs = [prune(log[:end], "working_set", prompt_cache={"write": write}) for end in range(1, len(log), 2)]
        return sum(now[: len(before)] != before for before, now in pairwise(outputs))

    assert 0 < edits(write=2) < edits(write=0.2)


def test_one_pasted_document_is_no_long_chat():
    log = [user("word " * 40_000), assistant("Read."), user("Go on."), *work(3)]
    assert prune(log, "working_set", models={"embedder": "no/such-model"}) == log


def test_pasted_schemas_do_not_take_the_whole_budget(models):
    pastes = [(f"CREATE TABLE t{n} (" + "column_name text, " * 100 + ")", "Fine.") for n in range(30)]
    log = [user("Always reply in French."), assistant("Oui."), *exchanges(pastes), user("And now?")]
    assert log[0] in prune(log, "rir", max_tokens=3000, models=models)


def test_hindi_words_keep_their_vowels(models):
    nouns = ["माला", "मेल", "मूली", "मोल", "मिल", "ताला", "तेल", "तिल"]
    chat = exchanges((f"{noun} अलमारी के ऊपर वाले खाने में है।", "ठीक है।") for noun in nouns)
    kept = [prune([*chat, user(f"{noun} कहाँ है?")], "hybrid", max_tokens=230, models=models) for noun in nouns]
    assert sum(chat[2 * number] in each for number, each in enumerate(kept)) >= 7
