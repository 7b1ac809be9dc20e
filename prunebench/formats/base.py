"""What every log format provides, and the reading of content that they share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from prunebench.errors import InputError
from prunebench.history import times
from prunebench.history.messages import Message, Role, ToolCall, ToolResult

Entry = dict[str, Any]

# Providers bill media by size and model. These are OpenAI's figures for a 1024 by 1024 image.
IMAGE_TOKENS = 765
LOW_DETAIL_IMAGE_TOKENS = 85
ATTACHMENT_TOKENS = 1500
TIME_KEYS = ("timestamp", "created_at", "time")

ROLE_NAMES: dict[Role, tuple[str, ...]] = {
    "system": ("system", "developer"),
    "user": ("user", "human", "customer", "client", "visitor"),
    "assistant": ("assistant", "ai", "gpt", "chatgpt", "bot", "agent", "model"),
    "tool": ("tool", "function", "observation"),
}
ROLES = {name: role for role, names in ROLE_NAMES.items() for name in names}


class FieldError(InputError):
    """A fault in one field of one entry. The reader adds where the entry is."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"field '{field}' {problem}")


class Format(ABC):
    name: ClassVar[str]
    starts_with_user: ClassVar[bool] = False
    results_in_one_message: ClassVar[bool] = False
    calls_are_items: ClassVar[bool] = False
    keeps_running_thinking: ClassVar[bool] = False

    def __init__(self, entries: Sequence[Entry] = ()) -> None:  # noqa: B027
        """A format that has several spellings learns this log's from its entries."""

    @staticmethod
    @abstractmethod
    def marks(entry: Entry) -> bool:
        """Whether the entry shows that its log has this format."""

    @abstractmethod
    def parse(self, entry: Entry) -> list[Message]: ...

    def user_entry(self, text: str) -> Entry:
        return {"role": "user", "content": text}

    def with_text(self, entry: Entry, text: str) -> Entry:
        return {**entry, "content": text}

    def without_results(self, entry: Entry, placeholder: str) -> Entry:
        return self.with_text(entry, placeholder)

    def read(self, raw: Any) -> list[Message]:
        entry = as_entry(raw)
        messages = self.parse(entry)
        for message in messages:
            message.raw = raw
            _read_annotations(entry, message)
        return messages

    def say(self, text: str) -> Message:
        """A new user message: a probe's question, a summary or a marker. Every provider accepts one anywhere."""
        return self.read(self.user_entry(text))[0]

    def rewrite(self, message: Message, text: str) -> Message:
        """The message with other text in place of its own."""
        if message.results:
            return self.mask(message, text)
        return self.read(self.with_text(as_entry(message.raw), text))[0]

    def mask(self, message: Message, placeholder: str) -> Message:
        return self.read(self.without_results(as_entry(message.raw), placeholder))[0]


def as_entry(raw: Any) -> Entry:
    """Live histories also hold the message objects of the OpenAI, Anthropic and LangChain SDKs."""
    entry = raw.model_dump(exclude_none=True) if hasattr(raw, "model_dump") else raw
    if not isinstance(entry, dict):
        raise InputError(f"is {type(raw).__name__}, where an object is expected")
    return entry


def _read_annotations(entry: Entry, message: Message) -> None:
    metadata = entry.get("metadata")
    fields = {**metadata, **entry} if isinstance(metadata, dict) else entry
    message.protected = any(str(fields.get(key)).lower() in ("true", "1") for key in ("protected", "isProtected"))
    message.time = next((times.seconds(fields[key]) for key in TIME_KEYS if fields.get(key) is not None), None)
    message.date = as_text(fields.get("session_date")) or None
    if isinstance(fields.get("embedding"), list) and fields.get("embedding_model"):
        message.embedding = (fields["embedding_model"], fields["embedding"])


def read_role(entry: Entry, key: str) -> Role:
    role = ROLES.get(str(entry.get(key)).strip().lower())
    if role is None:
        problem = "is missing" if entry.get(key) in (None, "") else f"is {entry[key]!r}"
        raise FieldError(key, f"{problem}; use system, developer, user, assistant or tool")
    return role


def as_text(value: Any) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    # A log cut in the middle of an emoji holds half a surrogate pair, which no tokenizer takes.
    return text if text.isascii() else text.encode(errors="replace").decode()


def read_call(id: Any, name: Any, arguments: Any, field: str) -> ToolCall:
    if not name:
        raise FieldError(field, "has a tool call with no name")
    return ToolCall(as_text(id), as_text(name), as_text(arguments))


def objects(entry: Entry, field: str) -> list[Entry]:
    values = entry.get(field) or []
    if not isinstance(values, list) or not all(isinstance(value, dict) for value in values):
        raise FieldError(field, "must be a list of objects")
    return values


def read_content(message: Message, content: Any) -> str:
    """Return the text of a string or a list of blocks, and add all else that it holds to the message."""
    if not isinstance(content, list):
        return as_text(content)
    blocks = (block.model_dump(exclude_none=True) if hasattr(block, "model_dump") else block for block in content)
    texts = [_read_block(message, block) if isinstance(block, dict) else as_text(block) for block in blocks]
    return "\n".join(text for text in texts if text)


def _read_block(message: Message, block: Entry) -> str:
    source = block["source"] if isinstance(block.get("source"), dict) else {}
    match block.get("type"):
        case "text" | "input_text" | "output_text" | "summary_text" | "reasoning_text":
            return as_text(block.get("text"))
        case "refusal":
            return as_text(block.get("refusal"))
        case "thinking" | "redacted_thinking":
            message.thinking = (message.thinking or "") + as_text(block.get("thinking"))
        case "tool_use":
            message.calls.append(read_call(block.get("id"), block.get("name"), block.get("input"), "content"))
        case "tool_result":
            text = read_content(message, block.get("content"))
            message.results.append(ToolResult(as_text(block.get("tool_use_id")), text))
        case "image" | "image_url" | "input_image":
            image = block.get("image_url") or source.get("url")
            if source.get("data"):
                image = f"data:{source.get('media_type')};base64,{source['data']}"
            image = image if isinstance(image, dict) else {"url": image}
            low = "low" in (image.get("detail"), block.get("detail"))
            message.media_tokens += LOW_DETAIL_IMAGE_TOKENS if low else IMAGE_TOKENS
            message.images += [image] if image.get("url") else []
        case "document" if source.get("type") in ("text", "content"):
            return read_content(message, source.get("data") or source.get("content"))
        case "document" | "file" | "input_file" | "input_audio" | "audio":
            message.media_tokens += ATTACHMENT_TOKENS
        case _:
            return as_text(block)
    return ""


def chat_message(role: Role, content: Any, call_id: Any = None) -> Message:
    message = Message(None, role)
    text = read_content(message, content)
    if role == "tool":
        message.results.append(ToolResult(as_text(call_id), text))
    else:
        message.text = text
    return message
