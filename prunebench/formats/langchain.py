"""LangChain messages, as `messages_to_dict`, `dumpd` or `model_dump` write them."""

from collections.abc import Sequence

from prunebench.formats.base import (
    THINKING,
    Entry,
    Format,
    as_text,
    blocks_of,
    chat_message,
    objects,
    read_call,
    read_role,
    with_last_block_marked,
)
from prunebench.formats.openai_chat import OpenAIChat
from prunebench.history.messages import Message


def _wrapper(entry: Entry) -> str | None:
    return next((key for key in ("data", "kwargs") if isinstance(entry.get(key), dict)), None)


def _fields(entry: Entry) -> Entry:
    wrapper = _wrapper(entry)
    return entry[wrapper] if wrapper else entry


def _in_anthropics_blocks(fields: Entry) -> object:
    """LangChain's standard blocks have other names for thinking, and repeat each call."""
    if not isinstance(fields.get("content"), list):
        return fields.get("content")
    blocks = []
    for block in blocks_of(fields):
        if block.get("type") == "reasoning" and not str(block.get("id")).startswith("rs_"):
            blocks.append({"type": "thinking", "thinking": block.get("reasoning")})
        elif block.get("type") != "tool_call":
            blocks.append(block)
    return blocks


class LangChain(Format):
    name = "langchain"

    def __init__(self, entries: Sequence[Entry] = ()) -> None:
        self._wrapper = _wrapper(entries[0]) if entries else None

    @staticmethod
    def marks(entry: Entry) -> bool:
        typed = entry.get("type") in ("human", "ai", "system", "tool", "function") and "role" not in entry
        return (typed and ("content" in entry or "data" in entry)) or ("lc" in entry and "kwargs" in entry)

    def parse(self, entry: Entry) -> list[Message]:
        fields = _fields(entry)
        kind = str(entry["id"][-1] if "lc" in entry and entry.get("id") else entry.get("type"))
        kind = kind.removesuffix("Chunk").removesuffix("Message")
        role = read_role({"type": fields.get("role") if kind.lower() == "chat" else kind}, "type")
        message = chat_message(
            role, _in_anthropics_blocks(fields), fields.get("tool_call_id"), fields.get("status") == "error"
        )
        message.name = as_text(fields.get("name")) or None
        # Anthropic's calls stand twice, as content blocks and here.
        if calls := objects(fields, "tool_calls"):
            message.calls = [read_call(c.get("id"), c.get("name"), c.get("args"), "tool_calls") for c in calls]
        return [message]

    def user_entry(self, text: str) -> Entry:
        fields = {"type": "human", "content": text}
        if self._wrapper == "kwargs":
            path = ["langchain", "schema", "messages", "HumanMessage"]
            return {"lc": 1, "type": "constructor", "id": path, "kwargs": fields}
        return {"type": "human", "data": fields} if self._wrapper else fields

    def with_text(self, entry: Entry, text: str) -> Entry:
        if wrapper := _wrapper(entry):
            return {**entry, wrapper: {**entry[wrapper], "content": text}}
        return {**entry, "content": text}

    def assistant_entry(self, text: str) -> Entry:
        entry = self.user_entry(text)
        if self._wrapper == "kwargs":
            return entry | {"id": [*entry["id"][:-1], "AIMessage"], "kwargs": {"type": "ai", "content": text}}
        return entry | {"type": "ai"} | ({"data": {"type": "ai", "content": text}} if self._wrapper else {})

    def without_thinking(self, entry: Entry) -> Entry | None:
        fields, wrapper = _fields(entry), _wrapper(entry)
        blocks = [block for block in blocks_of(fields) if block.get("type") not in (*THINKING, "reasoning")]
        rest = fields | {"content": blocks}
        if not blocks and not fields.get("tool_calls"):
            return None
        return {**entry, wrapper: rest} if wrapper else rest

    def with_breakpoint(self, entry: Entry, marker: Entry) -> Entry:
        if wrapper := _wrapper(entry):
            return {**entry, wrapper: with_last_block_marked(entry[wrapper], marker)}
        return with_last_block_marked(entry, marker)

    with_system_breakpoint = OpenAIChat.with_system_breakpoint
