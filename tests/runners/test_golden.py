import csv
import json
import threading
from pathlib import Path

import pytest

from benchmarks.scripted_server import completion, data_in, failure, schema_of
from golden_datasets import Source, load
from tests.helpers import assistant, exchanges, public, read_lines, small_talk, tool_round, user, write_lines


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"probe": "q", "question": "Why?", "evidence": ["m9"]}, "field 'evidence' names m9"),
        ({"probe": "q", "qestion": "Why?"}, "did you mean question"),
        ({"id": "m1", "message": user("Again")}, "field 'id' repeats"),
        ({"message": {"role": "wizard", "content": ""}}, "field 'role'"),
    ],
)
def test_the_validator_names_the_line(line, message, command):
    write_lines("set.jsonl", [{"prunebench_golden": 1, "conversation": "a"}, {"id": "m1", "message": user("Hi")}, line])
    ran = command("golden", "data=set.jsonl", "validate=true")
    assert ran.code == 1
    assert "set.jsonl, line 3" in ran.err
    assert message in ran.err


def probes_in(path):
    return [line for line in read_lines(path) if "probe" in line]


def test_a_set_drafted_from_agent_logs_fails_empty(command):
    assert command("golden", f"data={public('tau-bench/gpt-4o-airline.json')}", "out=set.jsonl", "limit=40").code == 0
    assert all(
        probe["evidence"] and probe["labelled_by"].startswith("model-labelled") for probe in probes_in("set.jsonl")
    )
    assert command("gate", "data=set.jsonl", "answerer=none", "strategy=empty").code == 3
    assert "may hold your edits" in command("golden", "data=default", "out=set.jsonl").err


def sheet_in(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def draft(question, answer, evidence, kind="user_said"):
    return {"question": question, "answer": answer, "kind": kind, "evidence": evidence}


def writing(drafts, dropped=()):
    """A script under which the model writes these drafts, and its check drops those with these questions."""

    def script(request):
        if schema_of(request) == "Drafts":
            return completion(json.dumps({"questions": drafts}))
        listed = data_in(request)[1].items()
        checks = [{"number": n, "reason": "", "drop": each["question"] in dropped} for n, each in listed]
        return completion(json.dumps({"checks": checks}))

    return script


@pytest.fixture
def draft_a_sheet(command, at_server):
    return lambda *more: command("golden", "data=log.jsonl", "out=q.csv", "answerer=endpoint", *at_server, *more)


def test_with_no_endpoint_it_keeps_steps_and_lookups_and_says_that_questions_need_a_model(command):
    found = tool_round("a", {"order_id": "ZX-4471"}, json.dumps({"order_id": "ZX-4471", "courier": "Parcelwing"}))
    opening = [user("My order is ZX-4471."), assistant("Noted."), user("Where is it?")]
    write_lines("log.jsonl", [[*opening, *found, assistant("It is on its way.")]])
    ran = command("golden", "data=log.jsonl", "out=set.jsonl")
    assert "Questions need a model" in ran.out + ran.err
    assert {(probe["kind"], probe.get("question")) for probe in probes_in("set.jsonl")} == {
        ("tool_value", "What is the courier for order id ZX-4471?"),
        ("tool_step", None),
    }

    write_lines("chat.jsonl", [small_talk(4)])
    ran = command("golden", "data=chat.jsonl", "out=q.csv")
    assert (ran.code, Path("q.csv").exists()) == (1, False)
    assert "add answerer=endpoint" in ran.err


def test_two_calls_draft_a_conversation_and_bad_drafts_are_dropped(draft_a_sheet, server):
    write_lines("log.jsonl", [{"id": "a", "messages": small_talk(4)}])
    drafts = [
        draft("How many minutes was it?", 12, [[4]], "assistant_said"),
        draft("Fails its check?", "yes", [[1]]),
        draft("Names no real message?", "yes", [[9]]),
        draft("Has no evidence?", "yes", []),
        draft("Has no answer?", " ", [[1]]),
        draft("What is my cat called?", None, [], "unanswerable"),
    ]
    server.script = writing(drafts, dropped=["Fails its check?"])
    ran = draft_a_sheet()
    assert [schema_of(request) for request in server.requests] == ["Drafts", "Checks"]
    assert [list(row.values()) for row in sheet_in("q.csv")] == [
        ["a", "How many minutes was it?", "12", "4", "assistant_said", "8", "model-labelled: scripted"],
        ["a", "What is my cat called?", "", "", "unanswerable", "8", "model-labelled: scripted"],
    ]
    assert "Dropped 4 drafts" in ran.out + ran.err


def test_a_dry_run_prices_the_drafting_and_sends_nothing(draft_a_sheet, server):
    write_lines("log.jsonl", [small_talk(2), small_talk(4)[2:]])
    assert "about 4 calls" in draft_a_sheet("dry_run=true").out
    assert (server.requests, Path("q.csv").exists()) == ([], False)


def test_a_sheet_reads_back_as_it_was_drafted(draft_a_sheet, server):
    write_lines("log.jsonl", [{"id": "-7", "messages": small_talk(7)}])
    answers = ["=SUM(A1:A9)", "-5", "'=quoted", "#N/A", "007", 'say "sí",\nthen; go', "@ann", "None"]
    server.script = writing([draft(f"+ which {n}?", answer, [[7, 3], [12]]) for n, answer in enumerate(answers)])
    draft_a_sheet()
    rows = sheet_in("q.csv")
    assert {row["evidence"] for row in rows} == {"3 or 7; 12"}
    assert not [cell for row in rows for cell in row.values() if cell.startswith(("=", "+", "-", "@"))]
    (conversation,) = Source(data="log.jsonl", questions="q.csv").conversations()
    assert [(p.question, p.references, p.facts, p.position, p.labelled_by) for p in conversation.probes] == [
        (f"+ which {n}?", (answer,), ((2, 6), (11,)), 14, "model-labelled: scripted")
        for n, answer in enumerate(answers)
    ]


def test_conversations_are_drafted_side_by_side(draft_a_sheet, server):
    write_lines("log.jsonl", [{"id": id, "messages": exchanges([(f"I am {id}", "Hello.")])} for id in "abcd"])
    all_four = threading.Barrier(4, timeout=60)

    def script(request):
        all_four.wait()

    server.script = script
    draft_a_sheet("endpoint.retries=0", "probes=1")
    assert [(row["conversation id"], row["expected answer"]) for row in sheet_in("q.csv")] == [(c, c) for c in "abcd"]


@pytest.mark.parametrize("window", [40_000, 5000])
def test_a_conversation_too_long_for_the_model_is_asked_about_from_end_to_end(window, draft_a_sheet, server):
    write_lines("log.jsonl", [exchanges((f"{'Well, ' * 90}it is item{n}", "Noted.") for n in range(80))])

    def is_too_long(request):
        return len(request["messages"][0]["content"]) > window

    def script(request):
        if is_too_long(request):
            return failure(400, "This model's maximum context length is exceeded")
        if schema_of(request) == "Checks" and "160" in data_in(request)[0]:  # the last part changes the first answer
            return writing([], dropped=[data_in(request)[1]["1"]["question"]])(request)
        if schema_of(request) == "Drafts":
            numbers = list(map(int, data_in(request)[0]))
            return writing([draft(f"Number {n}?", "it", [[n]]) for n in numbers[:: -(-len(numbers) // 4)]])(request)
        return None

    server.script = script
    draft_a_sheet()
    evidence = [int(row["evidence"]) for row in sheet_in("q.csv")]
    assert len(evidence) == 7
    assert 10 < evidence[0] < 50 and evidence[-1] > 130
    taken = [request["messages"][0]["content"] for request in server.requests if not is_too_long(request)]
    assert sum('Make one "unanswerable"' in prompt for prompt in taken) == 1


def test_drafting_stops_at_the_cap_and_leaves_no_file(draft_a_sheet, server):
    write_lines("log.jsonl", [small_talk(4)])
    ran = draft_a_sheet("max_spend=0.000001")
    assert (ran.code, server.requests, Path("q.csv").exists()) == (1, [], False)
    assert "drafting stopped at max_spend" in ran.err


def test_masking_is_consistent_and_leaves_ids_alone(command):
    secrets = [
        "Ann.Lee@mail.org",
        "(415) 555-0134",
        "+44 20 7946 0958",
        "010-1234-5678",
        "sk-abcdefghijklmnop1234",
        "hunter2hunter2",
    ]
    said = f"Order ZX-4471 of 2026-03-14: write to {secrets[0]}, or ring {', '.join(secrets[1:4])}. "
    said += f"Use {secrets[4]}, password: {secrets[5]}"
    call = tool_round("a", {"to": "note\nann.lee@mail.org", "phone": 4155550134, "order": "ZX-4471"}, "sent")
    write_lines("log.jsonl", [[user(said), assistant("Shall I?"), user("Yes."), *call, assistant("Sent.")]] * 2)
    assert command("golden", "data=log.jsonl", "out=set.jsonl", "mask=true").code == 0
    text = Path("set.jsonl").read_text().lower()
    assert not [secret for secret in [*secrets, "4155550134"] if secret.lower() in text]
    assert "2026-03-14" in text
    for conversation in load("set.jsonl"):
        arguments = json.loads(conversation.history.messages[3].calls[0].arguments)
        assert arguments == {"to": "note\nperson1@example.com", "phone": "phone_0001", "order": "ZX-4471"}
        assert "person1@example.com, or ring phone_0001, phone_0002" in conversation.history.messages[0].text
