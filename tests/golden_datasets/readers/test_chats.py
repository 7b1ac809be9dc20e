import json
from pathlib import Path

import pytest

from golden_datasets import load
from prunebench.scoring.judges.libraries import import_library
from tests.helpers import assistant, user, write_lines

pytestmark = pytest.mark.usefixtures("command")
# Each is an id, its parent, whether the user wrote it, and its text. The first reply was retried.
TREE = [
    ("a", None, True, "Name it."),
    ("b", "a", False, "Otter."),
    ("c", "a", False, "Lantern."),
    ("d", "c", True, "Sign?"),
    ("e", "d", False, "Welcome."),
]
LIVE = ["Name it.", "Lantern.", "Sign?", "Welcome."]


def chatgpt():
    def node(parent, role, content):
        return {"parent": parent, "message": {"author": {"role": role}, "content": content}}

    mapping = {
        id: node(parent or "hidden", "user" if own else "assistant", {"parts": [text]})
        for id, parent, own, text in TREE
    }
    mapping["hidden"] = node("root", "system", {"parts": [""]})
    mapping["root"] = {"parent": None, "message": None}
    mapping["thought"] = node("d", "assistant", {"content_type": "thoughts", "thoughts": [{"content": "Hm."}]})
    mapping["e"]["parent"] = "thought"
    return [{"id": "one", "mapping": mapping, "current_node": "e"}]


def claude_ai():
    messages = [
        {
            **{"uuid": id, "parent_message_uuid": parent, "sender": "human" if own else "assistant", "text": ""},
            "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": text}],
        }
        for id, parent, own, text in TREE
    ]
    return [{"uuid": "one", "chat_messages": messages}]


def open_webui():
    thinking = '<details type="reasoning" done="true">Hm.</details>\n'
    messages = {
        id: {"parentId": parent, "role": "user" if own else "assistant", "content": text if own else thinking + text}
        for id, parent, own, text in reversed(TREE)
    }
    return [{"id": "one", "chat": {"history": {"currentId": "e", "messages": messages}, "messages": [user("Stale.")]}}]


def librechat():
    def below(parent):
        own = [(id, by_user, text) for id, above, by_user, text in TREE if above == parent]
        return [
            {
                "messageId": id,
                "parentMessageId": parent,
                "isCreatedByUser": by_user,
                "text": text,
                "children": below(id),
            }
            for id, by_user, text in own
        ]

    return {"conversationId": "one", "messagesTree": below(None)}


@pytest.mark.parametrize("export", [chatgpt, claude_ai, open_webui, librechat])
def test_an_export_gives_its_live_branch(export):
    Path("export.json").write_text(json.dumps(export()))
    (conversation,) = load("export.json")
    assert (conversation.id, [message.text for message in conversation.history.messages]) == ("one", LIVE)


def test_langsmiths_runs_keep_their_replies():
    def run(messages, reply):
        outputs = {"choices": [{"message": assistant(reply)}], "usage": {"prompt_tokens": 9, "completion_tokens": 2}}
        return {"run_type": "llm", "session_id": "project", "inputs": {"messages": messages}, "outputs": outputs}

    runs = [run([user(LIVE[0])], LIVE[1]), run([user(LIVE[0]), assistant(LIVE[1]), user(LIVE[2])], LIVE[3])]
    (conversation,) = load(write_lines("runs.jsonl", runs))
    assert [message.text for message in conversation.history.messages] == LIVE
    assert [step.usage.output for step in conversation.steps] == [2, 2]


def assert_read_whole(path):
    (conversation,) = load(path)
    (probe,) = conversation.probes
    assert (probe.question, probe.references) == ("Tracking?", ("ZX-99120",))
    assert conversation.history.messages[probe.evidence[0]].results[0].text == "tracking ZX-99120"
    return conversation


@pytest.mark.parametrize("kind", ["json", "jsonl", "csv"])
@pytest.mark.parametrize("as_a_test_case", [False, True])
def test_a_set_that_deepeval_saved(kind, as_a_test_case):
    sets, cases = import_library("deepeval.dataset"), import_library("deepeval.test_case")
    used = cases.ToolCall(name="look_up", input_parameters={"q": "me"}, output="tracking ZX-99120")
    reply = cases.Turn(role="assistant", content="Found.", tools_called=[used], retrieval_context=["Policy: 30 days"])
    turns = [cases.Turn(role="user", content="Where is it?"), reply, cases.Turn(role="user", content="Tracking?")]
    fields, dataset = {"scenario": "s", "turns": turns, "expected_outcome": "ZX-99120"}, sets.EvaluationDataset()
    if as_a_test_case:
        dataset.add_test_case(cases.ConversationalTestCase(**fields))
    else:
        dataset.add_golden(sets.ConversationalGolden(**fields))
    conversation = assert_read_whole(dataset.save_as(kind, ".", "set", include_test_cases=True))
    assert "Policy: 30 days" in [message.content for message in conversation.history.messages]


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
def test_a_set_that_ragas_saved(kind):
    ragas, messages = import_library("ragas.dataset_schema"), import_library("ragas.messages")
    said = [
        messages.HumanMessage(content="Where's it?"),
        messages.AIMessage(content="", tool_calls=[messages.ToolCall(name="look_up", args={"q": "me"})]),
        messages.ToolMessage(content="tracking ZX-99120"),
        messages.AIMessage(content="Found."),
        messages.HumanMessage(content="Tracking?"),
    ]
    dataset = ragas.EvaluationDataset([ragas.MultiTurnSample(user_input=said, reference="ZX-99120")])
    getattr(dataset, f"to_{kind}")(f"set.{kind}")
    assert_read_whole(f"set.{kind}")


def test_a_log_that_cannot_be_read_gets_a_message_that_is_true(command):
    write_lines("session.jsonl", [{"sessionId": "s", "projectHash": "p"}, {"type": "gemini", "content": "Hi"}])
    ran = command("describe", "data=session.jsonl")
    assert "docs/data.md lists what can be read" in ran.err
    assert "messages_key" not in ran.err


def said_in(record):
    Path("export.json").write_text(json.dumps([record]))
    return [(message.role, message.content) for message in load("export.json")[0].history.messages]


def test_chatgpts_custom_instructions_count_though_they_have_no_weight(command):
    rules = {"content_type": "user_editable_context", "user_instructions": "Be brief."}
    mapping = {
        "a": {"parent": None, "message": {"author": {"role": "user"}, "content": rules, "weight": 0}},
        "b": {"parent": "a", "message": {"author": {"role": "user"}, "content": {"parts": ["Hi"]}}},
    }
    assert said_in({"mapping": mapping, "current_node": "b"}) == [("system", "Be brief."), ("user", "Hi")]


def test_librechats_newest_messages_may_have_no_time(command):
    reply = {"messageId": "b", "parentMessageId": "a", "isCreatedByUser": False, "text": "Hello"}
    first = {"messageId": "a", "parentMessageId": "0", "isCreatedByUser": True, "text": "Hi", "createdAt": "2026-01-01"}
    assert said_in({"messagesTree": [first | {"children": [reply]}]}) == [("user", "Hi"), ("assistant", "Hello")]


def test_open_webuis_output_items_hold_the_calls(command):
    output = [
        {"type": "reasoning", "content": [{"text": "Hm."}]},
        {"type": "function_call", "call_id": "c", "name": "tide", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": [{"text": "High at 6."}]},
        {"type": "message", "content": [{"text": "At six."}]},
    ]
    messages = {
        "a": {"role": "user", "content": "Tide?"},
        "b": {"role": "assistant", "parentId": "a", "output": output},
    }
    said = said_in({"chat": {"history": {"currentId": "b", "messages": messages}}})
    assert said[2:] == [("tool", "High at 6."), ("assistant", "At six.")]
