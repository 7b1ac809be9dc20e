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
    if _key(part, ("thoughtSignature", "thought_signature")):
        message.signatures += 1
    if _key(part, _CALL):
        call = part[_key(part, _CALL)]
        message.calls.append(read_call(call.get("name"), call.get("name"), call.get("args") or {}, "functionCall"))
    elif _key(part, _RESPONSE):
        message.results.append(_result(part[_key(part, _RESPONSE)]))
    elif _key(part, _MEDIA):
        message.media_tokens += _tokens_of(part[_key(part, _MEDIA)])
    elif part.get("thought"):
        message.thinking = (message.thinking or "") + as_text(part.get("text"))
    elif "text" in part:
        return as_text(part["text"])
    else:
        return read_unknown(message, part)
    return ""


def _result(given: Entry) -> ToolResult:
    """A response must be an object, so a plain text comes as its only field."""
    response = given.get("response")
    if isinstance(response, dict) and len(response) == 1:
        (only,) = response.values()
        if isinstance(only, str):
            response = only
    return ToolResult(as_text(given.get("name")), as_text(response))


def _tokens_of(media: Entry) -> int:
    is_image = str(media.get("mimeType") or media.get("mime_type")).startswith("image")
    return IMAGE_TOKENS if is_image else ATTACHMENT_TOKENS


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
