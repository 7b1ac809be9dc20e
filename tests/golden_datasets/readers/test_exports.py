"""What the model saw is read from an export, and what is not read is named."""

import json

import pandas as pd
import pytest

from golden_datasets import Source, load
from prunebench.formats.base import IMAGE_TOKENS

pytestmark = pytest.mark.usefixtures("command")


def read(*records):
    """The one conversation, what it says, and the notes as one text."""
    (chat,) = load(list(records))
    said = [message.calls[0].name if message.calls else message.content for message in chat.history.messages]
    return chat, said, "; ".join(Source(data=list(records)).survey().notes)


def chatgpt(*messages):
    """Each is a role, a content and further fields."""
    mapping = {}
    for number, (role, content, fields) in enumerate(messages):
        content = {"content_type": "text", "parts": [content]} if isinstance(content, str) else content
        message = {"author": {"role": role}, "content": content, "create_time": 1.7e9 + number, **fields}
        mapping[f"n{number}"] = {"parent": f"n{number - 1}" if number else None, "message": message}
    return {"mapping": mapping, "current_node": f"n{len(messages) - 1}"}


def test_chatgpts_browsing_results_stay_with_their_one_call():
    quotes = [("tool", {"content_type": "tether_quote", "text": page}, {"weight": 0}) for page in ("One.", "Two.")]
    opening = ("assistant", {"content_type": "code", "text": "mclick([0, 1])"}, {"recipient": "browser"})
    chat, said, notes = read(chatgpt(("user", "Q", {}), opening, *quotes, ("assistant", "A", {})))
    assert (said, len(chat.steps)) == (["Q", "browser", "One.\nTwo.", "A"], 2)
    assert "no weight" in notes


def test_chatgpts_call_with_no_result_stays_in_its_turn():
    call = ("assistant", "search()", {"recipient": "web.run"})
    _, said, notes = read(chatgpt(("user", "Q1", {}), call, ("assistant", "A1", {}), ("user", "Q2", {}), call))
    assert said == ["Q1", "web.run", "", "A1", "Q2", "web.run", ""]
    assert "no result for a tool call (2)" in notes


def test_chatgpts_search_results_images_files_and_audio():
    found = {"search_result_groups": [{"entries": [{"title": "Tides", "snippet": "High at 6."}]}]}
    spoken = {"parts": [{"content_type": "audio_asset_pointer"}, {"content_type": "audio_transcription", "text": "Q"}]}
    chat, said, notes = read(
        chatgpt(
            ("user", spoken, {"metadata": {"attachments": [{"name": "lease.pdf"}]}}),
            ("assistant", "search()", {"recipient": "web"}),
            ("tool", "", {"metadata": found}),
            ("tool", {"parts": [{"content_type": "image_asset_pointer"}]}, {}),
            ("assistant", "Withdrawn.", {"weight": 0}),
        )
    )
    assert said == ["[file: lease.pdf]\nQ", "web", "Tides\nHigh at 6."]
    assert chat.history.messages[2].media_tokens == IMAGE_TOKENS
    for named in ("audio_asset_pointer", "an attached file", "withdrawn"):
        assert named in notes


def test_a_missing_parent_does_not_drop_what_came_before():
    export = chatgpt(*[(("user", "assistant")[n % 2], str(n), {}) for n in range(6)])
    del export["mapping"]["n3"]
    _, said, notes = read(export)
    assert said == ["0", "1", "2", "4", "5"]
    assert "lacks a message's parent" in notes
    export["mapping"]["n1"]["children"] = ["n2", "n3"]  # so the missing message was an edit of the one before it
    assert read(export)[1] == ["0", "1", "4", "5"]


def librechat(id, parent, *children, **fields):
    """The user's ids start with Q."""
    own = {"messageId": id, "parentMessageId": parent, "isCreatedByUser": id[0] == "Q", "text": id}
    return own | {"children": list(children)} | fields


@pytest.mark.parametrize("root", [None, "00000000-0000-0000-0000-000000000000", "unheard of"])
def test_an_edited_first_message_does_not_follow_the_one_that_it_replaced(root):
    tree = [librechat(asked, root, librechat(f"A{asked}", asked)) for asked in ("Q1", "Q2")]
    _, said, notes = read({"messagesTree": tree})
    assert said == ["Q2", "AQ2"]
    assert "only its live branch" in notes
    assert ("parent" in notes) == (root == "unheard of")


def test_librechats_undated_messages_are_its_newest():
    abandoned = librechat("A1", "Q1", createdAt="2026-01-01T10:00:02Z")
    deep, edit = librechat("Q2", "A2", librechat("A3", "Q2", librechat("Q3", "A3"))), librechat("Q4", "A2")
    first = librechat("Q1", None, abandoned, librechat("A2", "Q1", deep, edit), createdAt="2026-01-01T10:00:00Z")
    assert read({"messagesTree": [first]})[1] == ["Q1", "A2", "Q4"]


def test_librechats_files_and_quotes():
    files = [{"type": "image/png"}, {"type": "text/plain", "text": "Rent: 900"}, {"filename": "lease.pdf"}]
    failed = librechat("A1", "Q1", error=True)
    chat, said, notes = read({"messagesTree": [librechat("Q1", None, failed, files=files, quotes=["90 days"])]})
    assert said == ["Rent: 900\n[file: lease.pdf]\n90 days\nQ1"]
    assert chat.history.messages[0].media_tokens == IMAGE_TOKENS
    assert "an attached file" in notes
    assert "a reply that failed" in notes


def claude_ai(id, *messages):
    return {
        "uuid": id,
        "chat_messages": [{"sender": ("human", "assistant")[n % 2], **m} for n, m in enumerate(messages)],
    }


def test_claudes_files_leave_a_trace_and_an_erased_chat_is_no_conversation():
    files = [{"file_name": name} for name in ("cat.PNG", "lease.pdf", "notes.txt")]
    upload = {"text": "", "files": files, "attachments": [{"file_name": "notes.txt", "extracted_content": "Rent: 900"}]}
    chat, said, notes = read(claude_ai("erased", {"text": ""}, {"text": ""}), claude_ai("a", upload, {"text": "A"}))
    assert said == ["Rent: 900\n[file: lease.pdf]", "A"]
    assert chat.history.messages[0].media_tokens == IMAGE_TOKENS
    assert "whose text was erased, was left out (1)" in notes


def test_claudes_results_go_to_their_own_calls():
    calls = [{"type": "tool_use", "id": name, "name": name} for name in ("tide", "wind", "rain")]
    results = [{"type": "tool_result", "tool_use_id": id, "content": [{"text": id.upper()}]} for id in ("rain", "tide")]
    reply = {"content": [{"type": "text", "text": "Looking."}, *calls, *results, {"type": "text", "text": "A"}]}
    said = read(claude_ai("a", {"text": "Q"}, reply))[1]
    assert said == ["Q", "Looking.", "tide", "TIDE", "wind", "", "rain", "RAIN", "A"]


def open_webui(*messages):
    line = {
        f"m{n}": {"role": ("user", "assistant")[n % 2], "parentId": f"m{n - 1}" if n else None, **message}
        for n, message in enumerate(messages)
    }
    return {"chat": {"history": {"messages": line, "currentId": f"m{len(messages) - 1}"}}}


def test_open_webuis_sources_files_and_usage(sweep):
    files = [{"type": "file", "content_type": "image/png"}, {"type": "file", "name": "lease.pdf"}]
    usage = {"prompt_tokens": 3000, "completion_tokens": 4}
    of_ollama = {"prompt_eval_count": 900, "eval_count": 5, "prompt_eval_duration": 7, "prompt_token/s": 1.5}
    export = open_webui(
        {"content": "Q1", "files": files},
        {
            "content": "A1",
            "model": "gpt-4o",
            "usage": usage,
            "sources": [{"document": ["90 days."]}],
            "timestamp": 1.7e9,
        },
        {"content": "Q2", "contextSummary": "They asked about notice."},
        {"content": "A2", "model": "llama3", "info": of_ollama},
    )
    chat, said, notes = read(export)
    assert said == ["[file: lease.pdf]\nQ1", "retrieve", "90 days.", "A1", "Q2", "A2"]
    assert chat.history.messages[0].media_tokens == IMAGE_TOKENS
    requests = [(step.position, step.model, step.usage.prompt, step.usage.output) for step in chat.steps]
    assert requests == [(3, "gpt-4o", 3000, 4), (5, "llama3", 900, 5)]
    assert chat.steps[0].time == 1.7e9
    assert "had summarised" in notes
    assert "not known" not in notes
    assert set(sweep(data=[export], strategies=["fifo"], out="run").cases["probe"]) == {"step3", "step5"}


def test_open_webuis_reply_with_calls_keeps_its_order_and_bills_nothing_twice():
    call = '<details type="tool_calls" name="tide" arguments="{}" result="High at 6."></details>'
    code = '<details type="code_interpreter">1 + 1</details>'
    reply = {"usage": {"prompt_tokens": 50}, "sources": [{"document": ["High at 6."]}]}
    chat, said, notes = read(open_webui({"content": "Q"}, reply | {"content": f"Looking.\n{call}\n{code}At six."}))
    assert said == ["Q", "Looking.", "tide", "High at 6.", "At six."]
    assert [step.usage for step in chat.steps] == [None, None]
    for named in ("several requests", "sources of a reply", "code_interpreter"):
        assert named in notes


USAGE = {"input_tokens": 2000, "output_tokens": 10, "total_tokens": 2010, "input_token_details": {"cache_read": 1500}}
METADATA = {"ls_model_name": "gpt-4o", "thread_id": "t1"}


def langsmith(reply_fields=None, **fields):
    def message(kind, **kwargs):
        return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", kind], "kwargs": kwargs}

    reply = message("AIMessage", content="Hello", **(reply_fields or {}))
    inputs, outputs = {"messages": [[message("HumanMessage", content="Hi")]]}, {"generations": [[{"message": reply}]]}
    return {"run_type": "llm", "inputs": inputs, "outputs": outputs | {"llm_output": None}, **fields}


@pytest.mark.parametrize("in_bulk", [False, True])
@pytest.mark.parametrize(
    "run",
    [
        langsmith({"usage_metadata": USAGE}, extra={"metadata": METADATA}, prompt_tokens=2000, completion_tokens=10),
        langsmith(custom_metadata=METADATA | {"usage_metadata": USAGE}),
        langsmith(
            extra={"metadata": METADATA},
            **{"prompt_tokens": 2000, "completion_tokens": 10, "prompt_token_details": {"cache_read": 1500}},
        ),
    ],
    ids=["streamed", "command line", "totals"],
)
def test_langsmiths_own_exports_keep_the_model_and_the_usage(run, in_bulk):
    as_text = {name: json.dumps(value) if isinstance(value, dict) else value for name, value in run.items()}
    pd.DataFrame([as_text]).to_parquet("bulk.parquet")
    (chat,) = load("bulk.parquet" if in_bulk else [run])
    (step,) = chat.steps
    assert (chat.id, step.model, step.usage[:4]) == ("t1", "gpt-4o", (500, 1500, 0, 10))


def test_a_langsmith_run_without_its_inputs_is_named():
    counted = langsmith(token_usage={"prompt_tokens": 9, "completion_tokens": 2})
    chat, _, notes = read({"run_type": "llm", "trace_id": "t"}, counted)
    assert chat.steps[0].usage.prompt == 9
    assert "a call whose messages were not logged adds no step" in notes
