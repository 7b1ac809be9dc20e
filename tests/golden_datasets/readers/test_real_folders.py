"""A log folder as it lies on disk: side files, packed files, forks, and all that the model saw."""

import gzip
import json
from pathlib import Path

import pytest
import zstandard

import prunebench
from golden_datasets import load
from golden_datasets.readers.usage import recorded
from tests.helpers import write_lines
from tests.transcripts import at, claude_session, codex_event, codex_turn, held_cache, pi_message

pytestmark = pytest.mark.usefixtures("command")
SESSION = "".join(json.dumps(event) + "\n" for event in claude_session("other")).encode()


def folder(**files):
    Path("logs").mkdir(exist_ok=True)
    for name, events in files.items():
        write_lines(f"logs/{name}.jsonl", events)
    return "logs"


def texts(stretch):
    return [message.content for message in stretch.history.messages]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("sessions-index.json", b'{"version": 1, "entries": [{"sessionId": "s", "messageCount": 3}]}'),
        ("s/subagents/agent-a1.meta.json", b'{"agentType": "Explore"}'),
        ("s/tool-results/t1.json", b'{"messages": [{"role": "user", "content": "from a chat tool"}]}'),
        ("titled.jsonl", b'{"type": "custom-title", "customTitle": "x"}\n'),
        ("started.jsonl", b'{"type": "user", "message": {"role": "user", "cont'),
        ("empty.jsonl", b""),
        ("old.jsonl.bz2", b"BZh"),
    ],
)
def test_a_side_file_is_skipped_with_one_note(name, content):
    path = Path(folder(s=claude_session()), name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    found = prunebench.describe("logs")
    assert (found["conversations"], found["requests"]) == (1, 6)
    assert found["notes"] == [f"files that hold no conversation were skipped, the first at {path} (1)"]


def test_a_conversation_with_a_fault_is_no_side_file(command):
    folder(s=claude_session(), chat=[{"messages": [{"role": "narrator", "content": "Hi"}]}])
    assert "narrator" in command("describe", "data=logs").err


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl.gz", gzip.compress(SESSION)),
        ("a.jsonl.zst", zstandard.compress(SESSION)),
        ("a.jsonl", SESSION + '{"type": "user", "message": "→'.encode()[:-1]),
    ],
    ids=["gz", "zst", "cut in a character"],
)
def test_a_packed_or_half_written_transcript_is_read(name, content):
    Path(folder(s=claude_session()), name).write_bytes(content)
    assert prunebench.describe("logs")["requests"] == 12


@pytest.mark.parametrize("parent_name", ["a", "z"])
def test_a_codex_forks_copy_is_billed_once(parent_name):
    parent = [codex_event("session_meta", id="P"), *(event for n in range(10) for event in codex_turn(n))]
    copy = [event | {"timestamp": at(99)} for event in parent]
    forks = {
        f"f{n}": [codex_event("session_meta", id=f"F{n}", forked_from_id="P"), *copy, *codex_turn(20 + n)]
        for n in range(5)
    }
    found = prunebench.describe(folder(**forks, **{parent_name: parent}))
    assert (found["conversations"], found["requests"]) == (1, 15)


def test_a_pi_forks_copy_is_billed_once():
    start = [pi_message("1", None, "user", "q1"), pi_message("2", "1", "assistant", "a1")]
    more = [pi_message("3", "2", "user", "q2"), pi_message("4", "3", "assistant", "a2")]
    session = {"type": "session", "cwd": "/"}
    found = prunebench.describe(folder(a=[session, *start], b=[session | {"parentSession": "a"}, *start, *more]))
    assert (found["conversations"], found["requests"]) == (1, 2)


def test_claude_codes_copy_under_new_times_is_billed_once():
    resumed = [event | {"sessionId": "resumed"} for event in claude_session(steps=8, day=2)]
    found = prunebench.describe(folder(a=claude_session(), b=resumed))
    assert (found["conversations"], found["requests"]) == (1, 8)


ATTACHED = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Skip the cold room."}}
QUEUED = [
    {"type": "queue-operation", "operation": "enqueue", "content": "Skip the cold room."},
    {"type": "queue-operation", "operation": "remove"},
]


@pytest.mark.parametrize("typed", [[ATTACHED], QUEUED, [*QUEUED, ATTACHED]])
def test_what_was_typed_during_a_turn_is_in_the_history_once(typed):
    events = claude_session(steps=2)
    (stretch,) = load(folder(s=[*events[:3], *typed, *events[3:]]))
    assert [message.text for message in stretch.history.messages[2:]] == ["Skip the cold room.", "", ""]


def test_a_result_left_over_from_the_session_before_is_not_in_the_history():
    events = claude_session(steps=2)
    left_over = claude_session("before")[-1] | {"uuid": "left", "parentUuid": "elsewhere", "sessionId": "s"}
    (stretch,) = load(folder(s=[left_over, events[0] | {"parentUuid": "left"}, *events[1:]]))
    assert texts(stretch) == texts(load(folder(s=events))[0])


def test_messages_kept_through_a_compaction_follow_its_summary():
    events = claude_session(steps=3)
    segment = {"headUuid": "u3", "tailUuid": "u4", "anchorUuid": "summary"}
    boundary = {
        "type": "system",
        "subtype": "compact_boundary",
        "uuid": "b",
        "compactMetadata": {"preservedSegment": segment},
    }
    summary = events[0] | {"uuid": "summary", "parentUuid": "b", "isCompactSummary": True}
    before, after = load(folder(s=[*events[:5], boundary, summary, events[5] | {"parentUuid": "summary"}]))
    assert texts(after)[1:3] == texts(before)[3:5]
    assert [step.position for step in after.steps] == [3]


def test_turns_that_codex_rolled_back_are_paid_for_and_not_sent_again():
    undo = codex_event("event_msg", type="thread_rolled_back", num_turns=1)
    _, kept = load(folder(a=[*codex_turn(0), *codex_turn(1), undo, *codex_turn(2)]))
    assert texts(kept) == ["question 0", "answer 0", "question 2", "answer 2"]
    assert prunebench.describe("logs")["requests"] == 3


def test_pis_summaries_and_kept_messages_are_sent():
    events = [
        pi_message("1", None, "user", "q1"),
        pi_message("2", "1", "assistant", "a1"),
        {"type": "model_change", "id": "3", "parentId": "2"},
        {"type": "branch_summary", "id": "4", "parentId": "3", "summary": "tried"},
        {"type": "custom_message", "id": "5", "parentId": "4", "content": "injected"},
        {"type": "compaction", "id": "6", "parentId": "5", "summary": "so far", "firstKeptEntryId": "3"},
        pi_message("7", "6", "assistant", "a2"),
    ]
    assert texts(load(folder(a=events))[-1]) == ["so far", "tried", "injected", "a2"]


@pytest.mark.parametrize(
    "usage",
    [
        {"input": 10, "output": 500, "input_cache_read": 9000, "input_ephemeral_5m_input_tokens": 990},
        {
            "input": 10,
            "output": 100,
            "input_cached_tokens": 9000,
            "input_cache_write_tokens": 990,
            "output_reasoning_tokens": 400,
        },
        {"input": 10_000, "output": 500, "input_cache_read": 9000, "input_cache_creation": 990, "total": 10_500},
        {
            "input_tokens": 10_000,
            "output_tokens": 500,
            "cache_read.input_tokens": 9000,
            "cache_write.input_tokens": 990,
        },
        {
            "input_tokens": 10_000,
            "output_tokens": 500,
            "cached_input_tokens": 9000,
            "cache_write_input_tokens": 990,
            "reasoning_output_tokens": 400,
        },
        {
            "prompt_tokens": 10_000,
            "completion_tokens": 500,
            "cached_tokens": 9000,
            "extra": {"cache_creation_input_tokens": 990},
        },
        {
            "prompt": 10_000,
            "completion": 100,
            "total": 10_500,
            "completion_details": {"reasoning": 400},
            "prompt_details": {"cache_read": 9000, "cache_write": 990},
        },
    ],
)
def test_each_spelling_of_the_same_usage(usage):
    assert recorded(usage)[:4] == (10, 9000, 990, 500)
    assert not recorded(usage).unknown_fields


def test_what_is_not_known_is_named():
    events = claude_session(usage=lambda step: held_cache(step) | {"hologram_tokens": 5})
    (note,) = prunebench.describe(folder(s=[*events, {"type": "seance"}]))["notes"]
    assert note == "passed over, as not known: the usage field hologram_tokens (6), the record seance (1)"


@pytest.mark.parametrize(("columns", "first"), [(None, "a"), ({"order": "position"}, "c")])
def test_two_columns_that_disagree_on_the_order(columns, first):
    rows = zip(["user", "assistant"] * 2, "abcd", (90, 90, 12, 12), map(at, range(4)), strict=True)
    Path("chat.csv").write_text("role,content,position,sent_at\n" + "".join(",".join(map(str, r)) + "\n" for r in rows))
    assert texts(load("chat.csv", columns=columns)[0])[0] == first
    assert ("'position' and 'sent_at'" in str(prunebench.describe("chat.csv", columns=columns)["notes"])) == (
        not columns
    )
