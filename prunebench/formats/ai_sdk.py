"""The Vercel AI SDK. `tool-call` and `tool-result` parts pair, and a tool message's content is a list of parts.

ai-sdk.dev/docs/reference/ai-sdk-core/model-message
"""

from collections.abc import Iterator

from prunebench.formats.base import (
    Entry,
    Format,
    as_text,
    blocks_of,
    read_call,
    read_content,
    read_role,
    read_unknown,
    with_blocks,
)
from prunebench.history.messages import Message, ToolResult


def _is_call(part: Entry) -> bool:
    return part.get("type") == "tool-call" and not part.get("providerExecuted")


def _read(message: Message, part: Entry) -> str:
    kind = str(part.get("type"))
    if _is_call(part):
        arguments = part.get("input", part.get("args"))
        message.calls.append(read_call(part.get("toolCallId"), part.get("toolName"), arguments, "content"))
    elif kind == "tool-result" and message.role == "tool":
        message.results.append(_result(message, part))
    elif kind == "reasoning":
        message.thinking = (message.thinking or "") + as_text(part.get("text"))
    elif kind.startswith("tool-"):
        own_id = {"tool-call": "toolCallId", "tool-approval-request": "approvalId"}.get(kind, "id")
        text = read_unknown(message, part | {"id": part.get(own_id)})
        return "" if message.role == "tool" else text
    else:
        return read_content(message, [part])
    return ""


def _result(message: Message, part: Entry) -> ToolResult:
    id, output = as_text(part.get("toolCallId")), part.get("output", part.get("result"))
    failed = isinstance(output, dict) and str(output.get("type")).startswith("error")
    match output:
        case {"type": "content", "value": [_, *_] as parts}:
            blocks = [each if each.get("type") == "text" else {"type": "image"} for each in parts]
            return ToolResult(id, read_content(message, blocks), failed)
        case {"type": _, "value": value}:
            return ToolResult(id, as_text(value), failed)
    return ToolResult(id, as_text(output), failed)


class AiSdk(Format):
    name = "ai_sdk"

    @staticmethod
    def marks(entry: Entry) -> bool:
        return "role" in entry and any(
            str(part.get("type")).startswith(("tool-", "reasoning")) and "summary" not in part
            for part in blocks_of(entry)
        )

    def parse(self, entry: Entry) -> list[Message]:
        message, content = Message(None, read_role(entry, "role")), entry.get("content")
        if isinstance(content, list):
            message.text = "\n".join(filter(None, [_read(message, part) for part in blocks_of(entry)]))
        else:
            message.text = as_text(content)
            if message.role == "tool":
                message.fault = "tool_content_not_parts"
        return [message]

    def with_results(self, entry: Entry, texts: Iterator[str | None]) -> Entry:
        def put(part: Entry, text: str) -> Entry:
            return part | ({"result": text} if "result" in part else {"output": {"type": "text", "value": text}})

        return with_blocks(entry, lambda part: part.get("type") == "tool-result", texts, put)

    def without_thinking(self, entry: Entry) -> Entry | None:
        parts = [part for part in blocks_of(entry) if part.get("type") != "reasoning"]
        return {**entry, "content": parts} if parts else None

    def with_breakpoint(self, entry: Entry, marker: Entry) -> Entry:
        options = entry.get("providerOptions") or {}
        anthropic = (options.get("anthropic") or {}) | {"cacheControl": dict(marker)}
        return {**entry, "providerOptions": options | {"anthropic": anthropic}}
