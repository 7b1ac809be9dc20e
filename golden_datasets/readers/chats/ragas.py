"""Ragas's multi-turn samples."""

from dataclasses import replace

from golden_datasets.readers.test_cases import listed, with_its_question
from golden_datasets.readers.transcript import Entry
from golden_datasets.readers.tree import Chat
from prunebench.formats.base import as_text
from prunebench.history.conversations import Conversation


def matches(record: Entry) -> bool:
    return "user_input" in record and record.keys().isdisjoint(("messages", "role", "user", "assistant"))


def read(record: Entry, id: str) -> Conversation:
    """Its calls have no ids, so each result answers the oldest call that has none yet."""
    chat, calls = Chat(), list[Entry]()
    for message in listed(record["user_input"], "user_input"):
        if message["type"] == "tool":
            asked = calls.pop(0) if calls else {}
            chat.use_tool(asked.get("name"), asked.get("args"), message["content"])
            continue
        _close(calls, chat)
        chat.say("user" if message["type"] == "human" else "assistant", as_text(message["content"]))
        calls = list(message.get("tool_calls") or [])
    _close(calls, chat)
    return with_its_question(replace(chat.conversation(id, "a Ragas set"), is_named=False), record.get("reference"))


def _close(unanswered: list[Entry], chat: Chat) -> None:
    for asked in unanswered:
        chat.use_tool(asked.get("name"), asked.get("args"), "")
