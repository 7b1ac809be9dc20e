import json
import re
from pathlib import Path

import pytest

from benchmarks.scripted_server import completion
from golden_datasets import load
from golden_datasets.drafting import CHANGED_LATER
from tests.helpers import CHAT, assistant, exchanges, public, read_lines, tool_round, user, write_lines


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


def test_a_models_drafts_are_checked(command, at_server, server):
    facts = {
        "Biscuit": "My dog, who is nine years old now, is called Biscuit.",
        "Paris": "I keep forgetting that the capital of France is Paris.",
        "Mars": "I have been reading about the planets all week long.",
    }
    facts["Tuesday"] = "Please remember that my dentist's appointment is on Tuesday."
    moved = ("Make that Thursday.", "Done.")
    write_lines("log.jsonl", [exchanges([*((fact, "Noted.") for fact in facts.values()), *CHAT, moved])])

    def script(request):
        prompt = request["messages"][0]["content"]
        if "best guess" in prompt:
            return completion("Paris")
        if earlier := re.search(r'the question below was "(.*?)"', prompt):
            is_moved = earlier[1] == "Tuesday" and "Thursday" in prompt
            return completion("Thursday" if is_moved else earlier[1])
        return completion(
            "Which is it?" if "Write one question" in prompt else next(a for a, fact in facts.items() if fact in prompt)
        )

    server.script = script
    ran = command("golden", "data=log.jsonl", "out=set.jsonl", "answerer=endpoint", *at_server)
    assert [(probe["reference"], probe["evidence"]) for probe in probes_in("set.jsonl")] == [("Biscuit", ["m1"])]
    assert f"1 drafts: {CHANGED_LATER}" in ran.out
    assert "10 drafts: can be answered with no history" in ran.out  # Paris, and the nine recorded replies
    assert "1 drafts: cannot be answered from the evidence" in ran.out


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
