"""OpenAI's chat completions, and the many servers that copy them. Tool messages follow their call at once.

platform.openai.com/docs/api-reference/chat/create
"""

from prunebench.formats.base import (
    ATTACHMENT_TOKENS,
    Entry,
    FieldError,
    Format,
    as_entry,
    as_text,
    chat_message,
    objects,
    read_call,
    read_role,
    with_last_block_marked,
)
from prunebench.history.messages import Message

_THINKING_FIELDS = ("thinking_blocks", "reasoning_content", "reasoning", "reasoning_details")  # those of gateways


def _read_call(message: Message, call: Entry) -> None:
    tool = call.get("function") or call.get("custom") or call
    if not isinstance(tool, dict) and not hasattr(tool, "model_dump"):
        raise FieldError("tool_calls", "has a function that is not an object")
    tool = as_entry(tool)
    arguments = tool.get("arguments", tool.get("input", tool.get("args")))
    message.calls.append(read_call(call.get("id"), tool.get("name"), arguments, "tool_calls"))
    if "thought_signature" in str(call.get("extra_content") or call.get("provider_specific_fields")):
        message.signatures += 1


class OpenAIChat(Format):
    name = "openai"

    @staticmethod
    def marks(entry: Entry) -> bool:
        return "role" in entry

    def parse(self, entry: Entry) -> list[Message]:
        role = read_role(entry, "role")
        if not entry.keys() & {"content", "tool_calls", "function_call", "refusal", "audio"}:
            raise FieldError("content", f"is missing; the message has {', '.join(map(str, entry))}")
        message = chat_message(role, entry.get("content"), entry.get("tool_call_id"), bool(entry.get("is_error")))
        message.text = message.text or as_text(entry.get("refusal"))
        message.name = as_text(entry.get("name")) or None
        if any(entry.get(field) for field in _THINKING_FIELDS):  # its text may be empty
            message.thinking = as_text(entry.get("reasoning_content") or entry.get("reasoning"))
        if entry.get("audio"):
            message.media_tokens += ATTACHMENT_TOKENS
        for call in objects(entry, "tool_calls"):
            _read_call(message, call)
        if entry.get("function_call"):  # the older spelling
            _read_call(message, {"function": entry["function_call"]})
        return [message]

    def without_thinking(self, entry: Entry) -> Entry | None:
        rest = {name: value for name, value in entry.items() if name not in _THINKING_FIELDS}
        if isinstance(nested := rest.get("provider_specific_fields"), dict):
            rest["provider_specific_fields"] = {k: v for k, v in nested.items() if k not in _THINKING_FIELDS}
        return rest if rest.get("content") or rest.get("tool_calls") else None

    def with_breakpoint(self, entry: Entry, marker: Entry) -> Entry:
        """Gateways pass Anthropic's marker on from a content block."""
        return with_last_block_marked(entry, marker)

    def with_system_breakpoint(self, request: Entry, marker: Entry) -> Entry:
        if not request.get("system"):
            return request
        return request | {"system": with_last_block_marked({"content": request["system"]}, marker)["content"]}
