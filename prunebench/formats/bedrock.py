"""Amazon Bedrock's Converse API. Calls pair as Anthropic's do, and a user message comes first.

docs.aws.amazon.com/bedrock/latest/APIReference/API_runtime_Converse.html
"""

from collections.abc import Iterator

from prunebench.formats.base import (
    ATTACHMENT_TOKENS,
    IMAGE_TOKENS,
    Entry,
    Format,
    as_text,
    blocks_of,
    read_call,
    read_role,
    read_unknown,
    with_blocks,
)
from prunebench.history.messages import Message, ToolResult

_BLOCKS = ("text", "toolUse", "toolResult", "reasoningContent", "image", "document", "video", "cachePoint")


def _read(message: Message, block: Entry) -> str:
    match block:
        case {"text": text} if not text:
            message.fault = message.fault or "empty_text"
        case {"text": text} | {"json": text}:
            return as_text(text)
        case {"toolUse": dict(call)} if call.get("type") == "server_tool_use":
            return read_unknown(message, call | {"id": call.get("toolUseId")})
        case {"toolUse": dict(call)}:
            message.calls.append(read_call(call.get("toolUseId"), call.get("name"), call.get("input"), "toolUse"))
        case {"toolResult": dict(result)} if message.role == "assistant":  # of a server's own tool
            return read_unknown(message, result)
        case {"toolResult": dict(result)}:
            _read_result(message, result)
        case {"reasoningContent": dict(reasoning)}:
            message.thinking = (message.thinking or "") + as_text((reasoning.get("reasoningText") or {}).get("text"))
        case {"image": _}:
            message.media_tokens += IMAGE_TOKENS
        case {"document": _} | {"video": _} | {"audio": _}:
            message.media_tokens += ATTACHMENT_TOKENS
        case _ if "cachePoint" not in block:
            return read_unknown(message, block)
    return ""


def _read_result(message: Message, result: Entry) -> None:
    fault = message.fault  # an empty text is allowed inside a result
    text = "\n".join(_read(message, part) for part in blocks_of(result))
    message.results.append(ToolResult(as_text(result.get("toolUseId")), text, result.get("status") == "error"))
    message.fault = fault


class Bedrock(Format):
    name = "bedrock"
    starts_with_user = True
    results_in_one_message = True
    keeps_running_thinking = True

    @staticmethod
    def marks(entry: Entry) -> bool:
        return "role" in entry and any(len(block) == 1 and next(iter(block)) in _BLOCKS for block in blocks_of(entry))

    def parse(self, entry: Entry) -> list[Message]:
        message = Message(None, read_role(entry, "role"))
        blocks = blocks_of(entry) or [{"text": entry.get("content") or ""}]
        message.text = "\n".join(filter(None, [_read(message, block) for block in blocks]))
        message.role = "tool" if message.results else message.role
        return [message]

    def user_entry(self, text: str) -> Entry:
        return {"role": "user", "content": [{"text": text}]}

    def with_text(self, entry: Entry, text: str) -> Entry:
        return {**entry, "content": [{"text": text}]}

    def with_results(self, entry: Entry, texts: Iterator[str | None]) -> Entry:
        return with_blocks(
            entry,
            lambda b: "toolResult" in b,
            texts,
            lambda b, text: {"toolResult": self.with_text(b["toolResult"], text)},
        )

    def without_thinking(self, entry: Entry) -> Entry | None:
        blocks = [block for block in blocks_of(entry) if "reasoningContent" not in block]
        return {**entry, "content": blocks} if blocks else None

    def with_breakpoint(self, entry: Entry, marker: Entry) -> Entry:
        return {**entry, "content": [*blocks_of(entry), _cache_point(marker)]}

    def with_system_breakpoint(self, request: Entry, marker: Entry) -> Entry:
        if request.get("system"):
            return request | {"system": [*request["system"], _cache_point(marker)]}
        if config := request.get("toolConfig"):
            return request | {"toolConfig": config | {"tools": [*config["tools"], _cache_point(marker)]}}
        return request


def _cache_point(marker: Entry) -> Entry:
    return {"cachePoint": marker | {"type": "default"}}
