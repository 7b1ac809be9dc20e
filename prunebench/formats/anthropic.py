"""Anthropic's Messages API.

The next message answers every `tool_use`, results first:
platform.claude.com/docs/en/agents-and-tools/tool-use/handle-tool-calls
A later system message follows a user's, and is last or precedes the assistant's:
platform.claude.com/docs/en/build-with-claude/mid-conversation-system-messages
"""

import re
from collections.abc import Iterator

from prunebench.formats.base import (
    THINKING,
    Entry,
    Format,
    blocks_of,
    chat_message,
    read_role,
    with_blocks,
    with_last_block_marked,
)
from prunebench.formats.openai_chat import OpenAIChat
from prunebench.history.messages import Message

_OWN_BLOCKS = ("tool_use", "tool_result", "image", "document", "compaction", *THINKING)


def binds_thinking(model: str | None, thinking: object = None) -> bool:
    """From Fable 5.1 and the other families' 5.5: platform.claude.com/docs/en/build-with-claude/preserved-thinking"""
    found = re.search(r"claude-([a-z]+)-(\d+)(?:[-.](\d)(?!\d))?", model or "")
    if not found or "drop_block" in str(thinking):  # then the API drops them itself
        return False
    return (int(found[2]), int(found[3] or 0)) >= ((5, 1) if found[1] in ("fable", "mythos") else (5, 5))


class Anthropic(Format):
    name = "anthropic"
    results_in_one_message = True
    keeps_running_thinking = True
    system_stays_in_place = True

    @staticmethod
    def marks(entry: Entry) -> bool:
        kinds = (str(block.get("type")) for block in blocks_of(entry))
        return "role" in entry and any(
            kind in _OWN_BLOCKS or kind.endswith(("_tool_use", "_tool_result")) for kind in kinds
        )

    def parse(self, entry: Entry) -> list[Message]:
        message, blocks = chat_message(read_role(entry, "role"), entry.get("content")), blocks_of(entry)
        if not entry.get("content") or any(block.get("type") == "text" and not block.get("text") for block in blocks):
            message.fault = "empty_text"
        if message.results:
            message.role = "tool"
            if any(block.get("type") != "tool_result" for block in blocks[: len(message.results)]):
                message.fault = message.fault or "results_not_first"
        return [message]

    def with_results(self, entry: Entry, texts: Iterator[str | None]) -> Entry:
        return with_blocks(
            entry, lambda b: b.get("type") == "tool_result", texts, lambda b, text: b | {"content": text}
        )

    def without_thinking(self, entry: Entry) -> Entry | None:
        blocks = [block for block in blocks_of(entry) if block.get("type") not in THINKING]
        return {**entry, "content": blocks} if blocks else None

    def with_breakpoint(self, entry: Entry, marker: Entry) -> Entry:
        return with_last_block_marked(entry, marker)

    def with_system_breakpoint(self, request: Entry, marker: Entry) -> Entry:
        if request.get("system"):
            return OpenAIChat().with_system_breakpoint(request, marker)
        tools = list(request.get("tools") or [])
        loaded = [index for index, tool in enumerate(tools) if not tool.get("defer_loading")]
        if not loaded:
            return request
        tools[loaded[-1]] = tools[loaded[-1]] | {"cache_control": dict(marker)}
        return request | {"tools": tools}
