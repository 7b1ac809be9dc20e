"""OpenAI's Responses API. Each call that the client answers has its output, and reasoning stays with the next item.

platform.openai.com/docs/api-reference/responses/create
"""

from collections.abc import Iterator, Sequence

from prunebench.formats.base import (
    ENCRYPTED_TOKENS,
    Entry,
    Format,
    blocks_of,
    chat_message,
    read_call,
    read_content,
    read_role,
    read_unknown,
)
from prunebench.history.messages import Message

_CLIENT_CALLS = ("function_call", "custom_tool_call", "mcp_approval_request", "tool_search_call")


def _is_call(kind: str, entry: Entry) -> bool:
    return kind in _CLIENT_CALLS or (kind.endswith("_call") and "call_id" in entry)


def _is_output(kind: str) -> bool:
    return kind.endswith("_output") or kind == "mcp_approval_response"


def _pairing_id(entry: Entry) -> object:
    """A local shell's output has its call's id under `id`. A tool search that the server ran has no call id."""
    if str(entry.get("type")).startswith("tool_search"):
        return entry.get("call_id")
    return entry.get("call_id") or entry.get("approval_request_id") or entry.get("id")


class OpenAIResponses(Format):
    name = "responses"
    calls_are_items = True
    takes_breakpoints = False

    def __init__(self, entries: Sequence[Entry] = (), chained: bool = False) -> None:
        """A `chained` request continues a response on the server, and may answer its calls."""
        calls = {str(_pairing_id(entry)) for entry in entries if _is_call(str(entry.get("type")), entry)}
        self.chained, self._calls = chained, calls

    @staticmethod
    def marks(entry: Entry) -> bool:
        kind = str(entry.get("type"))
        is_item = (
            kind in ("reasoning", "item_reference", "compaction", *_CLIENT_CALLS)
            or kind.endswith("_call")
            or _is_output(kind)
        )
        return (is_item and "role" not in entry) or any(
            b.get("type") in ("input_text", "output_text") for b in blocks_of(entry)
        )

    def parse(self, entry: Entry) -> list[Message]:
        kind = str(entry.get("type") or "message")
        if kind == "message":
            return [chat_message(read_role(entry, "role"), entry.get("content"))]
        if _is_output(kind):
            return [self._output(kind, entry)]
        message = Message(None, "assistant")
        if kind == "reasoning":
            message.thinking, message.binds_next = read_content(message, entry.get("summary")), True
            message.media_tokens += ENCRYPTED_TOKENS * bool(entry.get("encrypted_content"))
        elif _is_call(kind, entry):
            arguments = entry.get("arguments", entry.get("input", entry.get("action", entry.get("operation"))))
            message.calls.append(read_call(_pairing_id(entry), entry.get("name", kind), arguments, "name"))
        elif kind == "image_generation_call":
            read_content(message, [{"type": "input_image"}])
        else:
            message.text, message.compaction = read_unknown(message, entry), kind == "compaction"
        return [message]

    def _output(self, kind: str, entry: Entry) -> Message:
        output = entry.get("output", entry.get("tools", entry.get("approve")))
        if kind == "computer_call_output" and isinstance(output, dict):
            output = [{**output, "type": "input_image"}]
        message = chat_message("tool", output, _pairing_id(entry))
        message.answers_server = self.chained and str(_pairing_id(entry)) not in self._calls
        return message

    def with_results(self, entry: Entry, texts: Iterator[str | None]) -> Entry:
        takes_text = entry["type"] in ("function_call_output", "custom_tool_call_output", "local_shell_call_output")
        return {**entry, "output": text} if (text := next(texts)) is not None and takes_text else entry
