"""What every log format provides, and the reading of content that they share."""

import itertools
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from prunebench.errors import InputError
from prunebench.history import times
from prunebench.history.messages import Message, Role, ToolCall, ToolResult

Entry = dict[str, Any]

# Providers bill media by size and model. These are OpenAI's figures for a 1024 by 1024 image.
IMAGE_TOKENS = 765
LOW_DETAIL_IMAGE_TOKENS = 85
ATTACHMENT_TOKENS = 1500
ENCRYPTED_TOKENS = 200  # a guess at what encrypted reasoning or a search result stands for
_ENCRYPTED = ("encrypted_content", "encrypted_stdout", "redactedContent")
_OPAQUE = (*_ENCRYPTED, "signature", "encrypted_index", "cache_control", "thoughtSignature", "thought_signature")
_MAY_HOLD_MARKERS = (
    "content",
    "data",
    "kwargs",
    "providerOptions",
    "anthropic",
    "system",
    "tools",
    "toolConfig",
    "function",
    "tool_calls",
)
THINKING = ("thinking", "redacted_thinking")
TIME_KEYS = ("timestamp", "created_at", "time")
_ANNOTATIONS = frozenset(("protected", "isProtected", "embedding", "embedding_model", "session_date", *TIME_KEYS))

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
    system_stays_in_place: ClassVar[bool] = False
    takes_breakpoints: ClassVar[bool] = True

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

    def assistant_entry(self, text: str) -> Entry:
        return {**self.user_entry(text), "role": "assistant"}

    def with_results(self, entry: Entry, texts: Iterator[str | None]) -> Entry:
        """The next of `texts` replaces each result, unless it is None."""
        return entry if (text := next(texts)) is None else self.with_text(entry, text)

    def without_thinking(self, entry: Entry) -> Entry | None:
        """None where nothing else is left."""
        return entry

    def with_breakpoint(self, entry: Entry, marker: Entry) -> Entry:
        """`marker` is Anthropic's `cache_control`. A format that is no provider's request has nowhere to put it."""
        return entry

    def with_system_breakpoint(self, request: Entry, marker: Entry) -> Entry:
        return request

    def as_sent(self, raw: Any) -> Any:
        """The entry without a data set's labels."""
        return raw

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
        return self.edited(message, lambda entry: self.with_text(entry, text))

    def mask(self, message: Message, placeholder: str) -> Message:
        return self.replace_results(message, itertools.repeat(placeholder))

    def replace_results(self, message: Message, texts: Iterable[str | None]) -> Message:
        """A text for each of its results, or None for one that stays."""
        return self.edited(message, lambda entry: self.with_results(entry, iter(texts)))

    def edited(self, message: Message, edit: Callable[[Entry], Entry]) -> Message:
        """An edit is made once and sent many times, so it holds no cache marker of the request that it came from."""
        changed = self.read(edit(unmarked(as_entry(message.raw))))[0]
        changed.protected, changed.answers_server = message.protected, message.answers_server
        return changed


def blocks_of(entry: Entry, field: str = "content") -> list[Entry]:
    content = entry.get(field)
    if not isinstance(content, list):
        return []
    return [
        b if isinstance(b, dict) else as_entry(b) if hasattr(b, "model_dump") else {"type": "text", "text": b}
        for b in content
    ]


def with_blocks(
    entry: Entry,
    matches: Callable[[Entry], object],
    values: Iterator[Any],
    put: Callable[[Entry, Any], Entry],
    field: str = "content",
) -> Entry:
    """Put the next of `values` into each block that matches, unless it is None."""
    blocks = [
        b if not matches(b) or (value := next(values)) is None else put(b, value) for b in blocks_of(entry, field)
    ]
    return {**entry, field: blocks}


def unmarked(node: Any) -> Any:
    """Without cache markers, on it or on its blocks."""
    if isinstance(node, list):
        return [unmarked(block) for block in node if not (isinstance(block, dict) and "cachePoint" in block)]
    if not isinstance(node, dict):
        return node
    return {
        key: unmarked(value) if key in _MAY_HOLD_MARKERS else value
        for key, value in node.items()
        if key not in ("cache_control", "cacheControl")
    }


def markers_in(node: Any) -> Iterator[Entry]:
    """The cache markers that `unmarked` removes."""
    if isinstance(node, list):
        for item in node:
            yield from markers_in(item)
    elif isinstance(node, dict):
        for key, value in node.items():
            if key in ("cache_control", "cacheControl", "cachePoint") and isinstance(value, dict):
                yield value
            elif key in _MAY_HOLD_MARKERS and not isinstance(value, str):
                yield from markers_in(value)


def with_last_block_marked(entry: Entry, marker: Entry) -> Entry:
    """A string becomes a block to carry the marker. Thinking cannot carry one."""
    content = entry.get("content")
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) and content else blocks_of(entry)
    if not blocks or blocks[-1].get("type") in THINKING:
        return entry
    return {**entry, "content": [*blocks[:-1], blocks[-1] | {"cache_control": dict(marker)}]}


def as_entry(raw: Any) -> Entry:
    """Live histories also hold the message objects of the OpenAI, Anthropic and LangChain SDKs."""
    entry = raw.model_dump(exclude_none=True) if hasattr(raw, "model_dump") else raw
    if not isinstance(entry, dict):
        raise InputError(f"is {type(raw).__name__}, where an object is expected")
    return entry


def _read_annotations(entry: Entry, message: Message) -> None:
    metadata = entry.get("metadata")
    fields = {**metadata, **entry} if isinstance(metadata, dict) else entry
    if _ANNOTATIONS.isdisjoint(fields):
        return
    message.protected |= any(str(fields.get(key)).lower() in ("true", "1") for key in ("protected", "isProtected"))
    message.time = next((times.seconds(fields[key]) for key in TIME_KEYS if fields.get(key) is not None), None)
    message.date = as_text(fields.get("session_date")) or None
    if isinstance(fields.get("embedding"), list | np.ndarray) and fields.get("embedding_model"):
        message.embedding = (fields["embedding_model"], list(fields["embedding"]))


def without_annotations(raw: Any) -> Any:
    """Strict servers reject the fields that only prunebench reads."""
    if not isinstance(raw, dict):
        return raw
    entry = {key: value for key, value in raw.items() if key not in _ANNOTATIONS}
    if isinstance(metadata := entry.get("metadata"), dict):
        entry["metadata"] = {key: value for key, value in metadata.items() if key not in _ANNOTATIONS}
    return {key: value for key, value in entry.items() if key != "metadata" or value}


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
    if not isinstance(values, list) or not all(isinstance(v, dict) or hasattr(v, "model_dump") for v in values):
        raise FieldError(field, "must be a list of objects")
    return [as_entry(value) for value in values]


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
            if "data" in block:
                message.media_tokens += ENCRYPTED_TOKENS
        case "compaction":
            message.compaction = True
            return as_text(block.get("content"))
        case None if "text" in block:
            return as_text(block["text"])
        case "tool_use":
            message.calls.append(read_call(block.get("id"), block.get("name"), block.get("input"), "content"))
        case "tool_result":
            text = read_content(message, block.get("content"))
            message.results.append(ToolResult(as_text(block.get("tool_use_id")), text, bool(block.get("is_error"))))
        case "image" | "image_url" | "input_image":
            _read_image(message, block, source)
        case "document" if source.get("type") in ("text", "content"):
            return read_content(message, source.get("data") or source.get("content"))
        case "document" | "file" | "input_file" | "input_audio" | "audio":
            message.media_tokens += ATTACHMENT_TOKENS
        case _:
            return read_unknown(message, block)
    return ""


def _read_image(message: Message, block: Entry, source: Entry) -> None:
    image = block.get("image_url") or source.get("url")
    if source.get("data"):
        image = f"data:{source.get('media_type')};base64,{source['data']}"
    if not isinstance(image, dict):
        image = {"url": image}
    is_low_detail = "low" in (image.get("detail"), block.get("detail"))
    message.media_tokens += LOW_DETAIL_IMAGE_TOKENS if is_low_detail else IMAGE_TOKENS
    if image.get("url"):
        message.images.append(image)


def read_unknown(message: Message, block: Entry) -> str:
    """A block that the client need not answer. One that names another's id stays with it."""
    for key, value in block.items():
        if isinstance(value, str) and key.endswith(("_id", "Id")):
            message.refers_to += (value,)
    if isinstance(block.get("id"), str):
        message.block_ids += (block["id"],)
    return as_text(_readable(message, block))


def _readable(message: Message, node: Any) -> Any:
    """Without files and opaque fields, whose tokens are added to the message."""
    if isinstance(node, list):
        return [_readable(message, item) for item in node]
    if not isinstance(node, dict):
        return node
    if any(map(node.get, _ENCRYPTED)):
        message.media_tokens += ENCRYPTED_TOKENS
    if node.get("type") == "base64":
        message.media_tokens += ATTACHMENT_TOKENS
        return "(a file)"
    return {key: _readable(message, value) for key, value in node.items() if key not in _OPAQUE}


def chat_message(role: Role, content: Any, call_id: Any = None, failed: bool = False) -> Message:
    message = Message(None, role)
    text = read_content(message, content)
    if role == "tool":
        message.results.append(ToolResult(as_text(call_id), text, failed))
    else:
        message.text = text
    return message
