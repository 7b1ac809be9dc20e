import json
import random
from pathlib import Path

import pytest

import prunebench
from golden_datasets import load
from tests.helpers import ROOT, assistant, means, tool_round, user, write_lines

pytestmark = pytest.mark.usefixtures("command")
LOGS = ROOT / "tests/logs"
CALL = {"id": "a", "type": "function", "function": {"name": "read", "arguments": '{"path": "a.py"}'}}
STEPS = [
    [user("Fix it.")],
    [user("Fix it."), assistant(None, tool_calls=[CALL]), {"role": "tool", "tool_call_id": "a", "content": "x = 1"}],
]
REPLIES = [assistant(None, tool_calls=[CALL]), assistant("Done.")]
PARTS = [
    {"role": "user", "parts": [{"type": "text", "content": "Fix it."}]},
    {"role": "assistant", "parts": [{"type": "tool_call", "id": "a", "name": "read", "arguments": {"path": "a.py"}}]},
    {"role": "tool", "parts": [{"type": "tool_call_response", "id": "a", "response": "x = 1"}]},
    {"role": "assistant", "parts": [{"type": "text", "content": "Done."}]},
]


def flat(prefix, node):
    if isinstance(node, dict | list):
        pairs = node.items() if isinstance(node, dict) else enumerate(node)
        return {name: value for key, child in pairs for name, value in flat(f"{prefix}.{key}", child).items()}
    return {} if node is None else {prefix: node}


def inference(messages):
    return [
        {"message": m | {"tool_calls": [{"tool_call": call} for call in m.get("tool_calls", [])]}} for m in messages
    ]


def genai(length):
    return {"gen_ai.input.messages": json.dumps(PARTS[:length]), "gen_ai.output.messages": json.dumps([PARTS[length]])}


def text(words):
    return [{"type": "text", "text": words}]


ONE_RUN = {
    "codex": [
        {"type": "response_item", "payload": item}
        for item in (
            user("Fix it."),
            {"type": "function_call", "call_id": "a", **CALL["function"]},
            {"type": "function_call_output", "call_id": "a", "output": "x = 1"},
            assistant("Done."),
        )
    ],
    "pi": [
        {"type": "message", "message": message}
        for message in (
            user("Fix it."),
            assistant([{"type": "toolCall", "id": "a", "name": "read", "arguments": {"path": "a.py"}}]),
            {"role": "toolResult", "toolCallId": "a", "content": text("x = 1")},
            assistant(text("Done.")),
        )
    ],
    "openhands": [
        {"kind": "MessageEvent", "source": "user", "llm_message": {"content": text("Fix it.")}},
        {"kind": "ActionEvent", "id": "a", "tool_name": "read", "action": {"path": "a.py"}},
        {"kind": "ObservationEvent", "action_id": "a", "observation": {"content": text("x = 1")}},
        {"kind": "MessageEvent", "source": "agent", "llm_message": {"content": text("Done.")}},
    ],
    "swe_agent": [
        {
            "history": [
                m | {"agent": "main"}
                for m in (*STEPS[1][:2], {"role": "tool", "tool_call_ids": ["a"], "content": "x = 1"}, REPLIES[1])
            ]
        }
    ],
    "atif": [
        {
            "schema_version": "ATIF-v1.5",
            "steps": [
                {"source": "user", "message": "Fix it."},
                {
                    "source": "agent",
                    "tool_calls": [{"tool_call_id": "a", "function_name": "read", "arguments": {"path": "a.py"}}],
                    "observation": {"results": [{"source_call_id": "a", "content": "x = 1"}]},
                },
                {"source": "agent", "message": "Done."},
            ],
        }
    ],
    "litellm": [
        {"call_type": "acompletion", "messages": sent, "response": {"choices": [{"message": reply}]}}
        for sent, reply in zip(STEPS, REPLIES, strict=True)
    ],
    "genai": [{"span_id": "s", "attributes": genai(length)} for length in (3, 1)],
    "otlp": [
        {
            "resourceSpans": [
                {
                    "scopeSpans": [
                        {
                            "spans": [
                                {"attributes": [{"key": k, "value": {"stringValue": v}} for k, v in genai(n).items()]}
                                for n in (1, 3)
                            ]
                        }
                    ]
                }
            ]
        }
    ],
    "openinference": [
        {
            "span_id": "s",
            "attributes": flat("llm.input_messages", inference(sent)) | flat("llm.output_messages", inference([reply])),
        }
        for sent, reply in zip(STEPS, REPLIES, strict=True)
    ],
    "langfuse": [
        {
            "trace": {},
            "observations": [
                {"type": "GENERATION", "input": json.dumps(sent), "output": reply}
                for sent, reply in zip(STEPS, REPLIES, strict=True)
            ],
        }
    ],
}


@pytest.mark.parametrize("kind", ONE_RUN)
def test_each_kind_of_log_gives_the_same_run(kind):
    (run,) = load(write_lines("log.jsonl", ONE_RUN[kind]))
    assert [m.content for m in run.history.messages] == ["Fix it.", 'read({"path": "a.py"})', "x = 1", "Done."]
    assert [step.position for step in run.steps] == [1, 3]
    assert run.history.messages[2].results[0].id == "a"


def test_a_split_reply_is_one_request_and_its_usage_counts_once():
    (run,) = load(LOGS / "split_reply.jsonl")
    reply = run.history.messages[1]
    assert len(run.steps) == 2
    assert reply.text
    assert len(reply.calls) == 2
    assert run.steps[0].usage.prompt == 9004


def test_calls_are_stitched():
    assert [len(conversation.steps) for conversation in load(LOGS / "per_call_log.jsonl")] == [3, 2]


def event(id, parent, role, words, **fields):
    return {
        "type": role,
        "uuid": id,
        "parentUuid": parent,
        "sessionId": "s",
        "message": {"id": id, "role": role, "content": words},
        **fields,
    }


@pytest.mark.parametrize("missing", [float("nan"), float("inf"), -1])
def test_usage_that_is_no_amount_counts_as_missing(missing, tmp_path):
    reply = event("2", "1", "assistant", "A")
    reply["message"]["usage"] = {"input_tokens": 900, "output_tokens": missing, "cost": missing}
    (run,) = load(write_lines(tmp_path / "run.jsonl", [event("1", None, "user", "Go"), reply]))
    assert (run.steps[0].usage.prompt, run.steps[0].usage.output, run.steps[0].usage.dollars) == (900, 0, None)


def test_branches_side_chains_and_compactions_are_one_conversation(sweep):
    main = [
        event("1", None, "user", "Go"),
        event("2", "1", "assistant", "A"),
        event("3", "2", "user", "More"),
        event("4", "3", "assistant", "B"),
    ]
    branch = [event("5", "2", "user", "Other"), event("6", "5", "assistant", "C")]
    compacted = [
        {"type": "system", "subtype": "compact_boundary", "uuid": "7"},
        event("8", "7", "user", "So far"),
        event("9", "8", "assistant", "D"),
    ]
    Path("logs").mkdir()
    write_lines("logs/s.jsonl", main + branch + compacted)
    write_lines(
        "logs/agent-1.jsonl",
        [event("a", None, "user", "Look", isSidechain=True), event("b", "a", "assistant", "E", isSidechain=True)],
    )
    found = prunebench.describe("logs")
    assert (found["conversations"], found["stretches"], found["requests"]) == (1, 4, 5)
    run = sweep(data="logs", strategy="full")
    assert means(run, "full", "cost") == pytest.approx([found["modelled_cost"]])
    assert means(run, "full", "valid", "n_cases") == [5]


@pytest.mark.parametrize("seed", range(25))
def test_interleaved_calls_with_retries_come_back_as_the_same_conversations(seed):
    draw, logs, waiting = random.Random(seed), [], []
    for number in range(draw.randint(1, 6)):
        log = [
            {"role": "system", "content": "Be brief. " * 500},
            user(draw.choice(["Hi", f"I am {number}"])),
            assistant("Hello."),
            user(f"Case {number}"),
        ]
        for step in range(draw.randint(0, 4)):
            log += (
                tool_round("a", {"id": f"X-{step}"}, f"X-{step + 1}")
                if draw.random() < 0.5
                else [assistant("And?"), user("Yes")]
            )
        logs.append([*log, assistant("Bye.")])
        waiting.append([(logs[-1][:at], reply) for at, reply in enumerate(logs[-1]) if reply["role"] == "assistant"])
    calls = []
    while waiting := [steps for steps in waiting if steps]:
        sent, reply = draw.choice(waiting).pop(0)
        marked = sent[-1] | {
            "content": [{"type": "text", "text": sent[-1]["content"], "cache_control": {"type": "ephemeral"}}]
        }
        request, answered = {"messages": [*sent[:-1], marked]}, {"choices": [{"message": reply}]}
        responses = draw.choice([[answered], [{"error": "busy"}, answered], [answered] * 2])
        calls += [{"request": request, "response": response} for response in responses]

    def read(path):
        found = sorted(
            ([m.content for m in c.history.messages], [(p.position, p.state) for p in c.probes]) for c in load(path)
        )
        described = prunebench.describe(path)
        return found, described["conversations"], round(described["modelled_cost"], 9)

    assert read(write_lines("calls.jsonl", calls)) == read(write_lines("whole.jsonl", logs))


def test_a_history_that_the_application_already_cut_is_one_conversation():
    log = [message for n in range(6) for message in (user(f"Q{n}"), assistant(f"A{n}"))]
    calls = [
        {"request": {"messages": log[max(0, at - 3) : at]}, "response": {"message": log[at]}} for at in range(1, 12, 2)
    ]
    found = prunebench.describe(write_lines("calls.jsonl", calls))
    assert (found["conversations"], found["requests"]) == (1, 6)
    assert "already cut" in found["notes"][0]
