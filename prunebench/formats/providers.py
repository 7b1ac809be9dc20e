"""The request formats of OpenAI and Anthropic."""

from typing import Any

from prunebench.formats.base import (
    Entry,
    FieldError,
    Format,
    as_text,
    chat_message,
    objects,
    read_call,
    read_content,
    read_role,
)
from prunebench.history.messages import Message


def _block_types(entry: Entry) -> list[Any]:
    content = entry.get("content")
    if not isinstance(content, list):
        return []
    return [str(b.get("type") if isinstance(b, dict) else getattr(b, "type", "text")) for b in content]


def _is_empty_text(block: Any) -> bool:
    return isinstance(block, dict) and block.get("type") == "text" and not block.get("text")


class OpenAIChat(Format):
    name = "openai"

    @staticmethod
    def marks(entry: Entry) -> bool:
        return "role" in entry

    def parse(self, entry: Entry) -> list[Message]:
        role = read_role(entry, "role")
        if not entry.keys() & {"content", "tool_calls", "function_call", "refusal", "audio"}:
            raise FieldError("content", f"is missing; the message has {', '.join(map(str, entry))}")
        message = chat_message(role, entry.get("content"), entry.get("tool_call_id"))
        message.text = message.text or as_text(entry.get("refusal"))
        message.name = as_text(entry.get("name")) or None
        calls = objects(entry, "tool_calls") + (
            [{"function": entry["function_call"]}] if entry.get("function_call") else []
        )
        for call in calls:
            tool = call.get("function") or call.get("custom") or call
            if not isinstance(tool, dict):
                raise FieldError("tool_calls", "has a function that is not an object")
            arguments = tool.get("arguments", tool.get("input", tool.get("args")))
            message.calls.append(read_call(call.get("id"), tool.get("name"), arguments, "tool_calls"))
        return [message]


class OpenAIResponses(Format):
    name = "responses"
    calls_are_items = True
    _CLIENT_CALLS = ("function_call", "custom_tool_call", "computer_call", "shell_call", "apply_patch_call")

    @staticmethod
    def marks(entry: Entry) -> bool:
        kind = str(entry.get("type"))
        is_item = kind in ("reasoning", "item_reference") or kind.endswith(("_call", "_call_output"))
        return (is_item and "role" not in entry) or bool({"input_text", "output_text"} & set(_block_types(entry)))

    def parse(self, entry: Entry) -> list[Message]:
        kind = str(entry.get("type") or "message")
        if kind == "message":
            return [chat_message(read_role(entry, "role"), entry.get("content"))]
        if kind.endswith("_call_output"):
            output = entry.get("output")
            if kind == "computer_call_output" and isinstance(output, dict):
                output = [{**output, "type": "input_image"}]
            return [chat_message("tool", output, entry.get("call_id"))]
        message = Message(None, "assistant")
        if kind == "reasoning":
            message.thinking, message.binds_next = read_content(message, entry.get("summary")), True
        elif kind in self._CLIENT_CALLS:
            arguments = entry.get("arguments", entry.get("input", entry.get("action", entry.get("operation"))))
            message.calls.append(read_call(entry.get("call_id"), entry.get("name", kind), arguments, "name"))
        elif kind == "image_generation_call":
            read_content(message, [{"type": "input_image"}])
        else:  # a tool that ran on the provider's side, and needs no answer
            message.text = as_text(entry)
        return [message]

    def without_results(self, entry: Entry, placeholder: str) -> Entry:
        takes_text = entry["type"] in ("function_call_output", "custom_tool_call_output")
        return {**entry, "output": placeholder} if takes_text else entry


class Anthropic(Format):
    name = "anthropic"
    starts_with_user = True
    results_in_one_message = True
    keeps_running_thinking = True
    _OWN_BLOCKS = frozenset({"tool_use", "tool_result", "thinking", "redacted_thinking", "image", "document"})

    @staticmethod
    def marks(entry: Entry) -> bool:
        return "role" in entry and not Anthropic._OWN_BLOCKS.isdisjoint(_block_types(entry))

    def parse(self, entry: Entry) -> list[Message]:
        content, types = entry.get("content"), _block_types(entry)
        message = chat_message(read_role(entry, "role"), content)
        if message.results:
            message.role = "tool"
        if not content or (types and any(map(_is_empty_text, content))):
            message.fault = "empty_text"
        elif types != sorted(types, key=lambda kind: kind != "tool_result"):
            message.fault = "results_not_first"
        return [message]

    def without_results(self, entry: Entry, placeholder: str) -> Entry:
        blocks = [
            {**block, "content": placeholder} if kind == "tool_result" else block
            for block, kind in zip(entry["content"], _block_types(entry), strict=True)
        ]
        return {**entry, "content": blocks}
