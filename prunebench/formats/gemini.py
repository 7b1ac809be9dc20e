"""Google's Gemini API. The next message answers each `functionCall`, and a thought signature stays on its part.

ai.google.dev/gemini-api/docs/function-calling and ai.google.dev/gemini-api/docs/thought-signatures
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

# The REST API spells its fields one way, and the Python SDK another.
_CALL, _RESPONSE = ("functionCall", "function_call"), ("functionResponse", "function_response")
_MEDIA = ("inlineData", "inline_data", "fileData", "file_data")


def _key(part: Entry, spellings: tuple[str, ...]) -> str:
    return next((key for key in spellings if part.get(key)), "")


def _read(message: Message, part: Entry) -> str:
    message.signatures += bool(_key(part, ("thoughtSignature", "thought_signature")))
    if call := part.get(_key(part, _CALL)):
        message.calls.append(read_call(call.get("name"), call.get("name"), call.get("args") or {}, "functionCall"))
    elif result := part.get(_key(part, _RESPONSE)):
        response = result.get("response")
        only = next(iter(response.values())) if isinstance(response, dict) and len(response) == 1 else None
        message.results.append(
            ToolResult(as_text(result.get("name")), as_text(only if isinstance(only, str) else response))
        )
    elif media := part.get(_key(part, _MEDIA)):
        is_image = str(media.get("mimeType") or media.get("mime_type")).startswith("image")
        message.media_tokens += IMAGE_TOKENS if is_image else ATTACHMENT_TOKENS
    elif part.get("thought"):
        message.thinking = (message.thinking or "") + as_text(part.get("text"))
    else:
        return as_text(part["text"]) if "text" in part else read_unknown(message, part)
    return ""


class Gemini(Format):
    """A call's id is optional, so calls pair with their results by name."""

    name = "gemini"
    takes_breakpoints = False
    starts_with_user = True
    results_in_one_message = True

    @staticmethod
    def marks(entry: Entry) -> bool:
        return "content" not in entry and any("type" not in part for part in blocks_of(entry, "parts"))

    def parse(self, entry: Entry) -> list[Message]:
        message = Message(None, read_role({"role": entry.get("role") or "user"}, "role"))
        message.text = "\n".join(filter(None, [_read(message, part) for part in blocks_of(entry, "parts")]))
        message.role = "tool" if message.results else message.role
        return [message]

    def user_entry(self, text: str) -> Entry:
        return {"role": "user", "parts": [{"text": text}]}

    def assistant_entry(self, text: str) -> Entry:
        return {"role": "model", "parts": [{"text": text}]}

    def with_text(self, entry: Entry, text: str) -> Entry:
        last = (blocks_of(entry, "parts") or [{}])[-1]
        return {**entry, "parts": [(last if "text" in last else {}) | {"text": text}]}

    def with_results(self, entry: Entry, texts: Iterator[str | None]) -> Entry:
        def put(part: Entry, text: str) -> Entry:
            return part | {(key := _key(part, _RESPONSE)): part[key] | {"response": {"output": text}}}

        return with_blocks(entry, lambda part: _key(part, _RESPONSE), texts, put, "parts")
