"""Read a log in any format as a History."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from prunebench.errors import InputError, unknown
from prunebench.formats.ai_sdk import AiSdk
from prunebench.formats.anthropic import Anthropic
from prunebench.formats.base import Entry, Format, as_entry, read_content, unmarked
from prunebench.formats.bedrock import Bedrock
from prunebench.formats.gemini import Gemini
from prunebench.formats.langchain import LangChain
from prunebench.formats.openai_chat import OpenAIChat
from prunebench.formats.responses import OpenAIResponses
from prunebench.formats.transcripts import Pairs, SchemaGuided, ShareGPT, Speakers
from prunebench.history import Envelope, History
from prunebench.history.messages import Message

# The most telling first: a plain `{role, content}` message fits several providers.
FORMATS: dict[str, type[Format]] = {
    format.name: format
    for format in (
        LangChain,
        OpenAIResponses,
        AiSdk,
        Anthropic,
        Bedrock,
        Gemini,
        ShareGPT,
        SchemaGuided,
        Speakers,
        Pairs,
        OpenAIChat,
    )
}
MESSAGES_KEYS = ("messages", "input", "contents", "conversations", "conversation", "turns", "traj", "history")
_SYSTEM_PLACES = ("system", "instructions", "system_prompt", "systemInstruction", "system_instruction")
_SCHEMA_PLACES = (
    *("response_format.json_schema", "text.format.schema", "output_config.format", "output_format", "outputConfig"),
    *("generationConfig.responseSchema", "generationConfig.responseJsonSchema", "response_schema"),
)
MAX_MESSAGE_CHARACTERS = 32_000_000
MAX_NESTING = 100


class EntryError(InputError):
    def __init__(self, index: int, problem: object) -> None:
        super().__init__(f"message {index + 1}: {problem}")
        self.index = index
        self.problem = problem


def read_history(log: Any, format: str | None = None, messages_key: str | None = None) -> History:
    """`log` is a list of messages, or a request body or record that holds one."""
    entries, envelope = open_log(log, messages_key)
    chosen = choose_format(entries, envelope, format)
    return History(read_entries(entries, chosen), chosen, envelope)


def is_message(value: Any) -> bool:
    if hasattr(value, "model_dump"):
        return True
    return isinstance(value, dict) and any(format.marks(value) for format in FORMATS.values())


def open_log(log: Any, messages_key: str | None = None) -> tuple[list[Any], Envelope]:
    if isinstance(log, list | tuple):
        return list(log), Envelope()
    if not isinstance(log, dict):
        raise InputError(f"a log is a list of messages or an object that holds one, not {type(log).__name__}")
    path = tuple(messages_key.split(".")) if messages_key else _find_messages(log)
    holder = log
    for key in path[:-1]:
        holder = holder[key] if isinstance(holder.get(key), dict) else {}
    entries = holder.get(path[-1])
    if not isinstance(entries, list):
        raise InputError(f"field '{'.'.join(path)}' is not a list of messages; the record has {', '.join(log)}")
    return entries, _envelope(log, path, holder)


def _envelope(log: Entry, path: tuple[str, ...], holder: Entry) -> Envelope:
    settings = holder
    if isinstance(holder.get("config"), dict):  # as Gemini's SDK has them
        settings = holder | holder["config"]
    system, schema = (_first(settings, places) for places in (_SYSTEM_PLACES, _SCHEMA_PLACES))
    tools = _tools(settings)
    for name, value in (("system", system), ("tools", tools), ("response_format", schema)):
        try:
            check_limits(value)
        except InputError as error:
            raise InputError(f"field '{name}' {error}") from None
    if isinstance(system, dict):
        system = system.get("parts", system)
    text = read_content(Message(None, "system"), unmarked(system))
    return Envelope(Envelope(log, path).wrap(None), path, text, tools, schema)


def _first(record: Entry, places: Sequence[str]) -> Any:
    for place in places:
        node: Any = record
        for key in place.split("."):
            node = node.get(key) if isinstance(node, dict) else None
        if node:
            return node
    return None


def _tools(holder: Entry) -> list[Any]:
    tools = _first(holder, ("tools", "functions", "toolConfig.tools")) or []
    if isinstance(tools, str):  # ShareGPT keeps them as JSON text
        try:
            tools = json.loads(tools)
        except (ValueError, RecursionError):
            return [tools]
    return tools if isinstance(tools, list) else [tools]


def _find_messages(record: Entry) -> tuple[str, ...]:
    """The path to the list of messages that lies least deep."""
    for depth in range(1, 5):
        found = list(_lists_of_messages(record, depth))
        likely = [path for path in found if path[-1] in MESSAGES_KEYS] or found
        if len(likely) == 1:
            return likely[0]
        if found:
            names = " and ".join(map(".".join, found))
            raise InputError(f"fields {names} each hold messages; choose one with messages_key=")
    for key in MESSAGES_KEYS:
        if key in record:
            return (key,)
    raise InputError(
        f"no list of messages in a known format among the fields {', '.join(record)}; docs/data.md lists what can "
        "be read, and any other log needs converting to messages with a role and a content"
    )


def _lists_of_messages(node: Any, depth: int) -> Iterator[tuple[str, ...]]:
    """The paths to those at exactly this depth."""
    if depth == 0:
        if isinstance(node, list) and any(map(is_message, node[:3])):
            yield ()
    elif isinstance(node, dict):
        for key, value in node.items():
            for path in _lists_of_messages(value, depth - 1):
                yield (key, *path)


def choose_format(entries: Sequence[Any], envelope: Envelope, name: str | None = None) -> Format:
    if name and name not in FORMATS:
        raise unknown("format", name, FORMATS)
    if not entries:
        raise InputError("the history has no messages")
    objects = [as_entry(raw) for raw in entries if isinstance(raw, dict) or hasattr(raw, "model_dump")]
    shown = FORMATS[name] if name else _told_by(objects, envelope)
    if shown is OpenAIResponses:
        request = envelope.request
        is_chained = request.get("previous_response_id") or request.get("conversation")
        return OpenAIResponses(objects, chained=bool(is_chained))
    return shown(objects)


def _told_by(entries: Sequence[Entry], envelope: Envelope) -> type[Format]:
    for format in FORMATS.values():
        if any(map(format.marks, entries)):
            return _of_plain_messages(entries, envelope) if format is OpenAIChat else format
    fields = f"the fields {', '.join(map(str, entries[0]))}" if entries else "no fields"
    raise EntryError(0, f"has {fields}; expected role and content, or another format of: {', '.join(FORMATS)}")


def _of_plain_messages(entries: Sequence[Entry], envelope: Envelope) -> type[Format]:
    """Role and content fit three formats. Unless there are tool calls, only the request around them tells which."""
    if any("tool_calls" in entry or entry.get("role") == "tool" for entry in entries):
        return OpenAIChat
    if envelope.path[-1:] == ("input",):
        return OpenAIResponses
    has_anthropics_tools = any("input_schema" in tool for tool in envelope.tools if isinstance(tool, dict))
    if (has_anthropics_tools or "system" in envelope.request) and entries[0].get("role") != "system":
        return Anthropic
    return OpenAIChat


def read_entries(entries: Sequence[Any], format: Format, first_index: int = 0) -> list[Message]:
    messages = []
    for index, raw in enumerate(entries, first_index):
        try:
            check_limits(raw)
            messages += format.read(raw)
        except InputError as error:
            raise EntryError(index, error) from None
    return messages


def check_limits(value: Any) -> int:
    """Returns how many characters it holds."""
    level, characters = [value], 0
    for _ in range(MAX_NESTING):
        deeper: list[Any] = []
        for node in level:
            if isinstance(node, (str, bytes)):
                characters += len(node)
            elif isinstance(node, dict):
                deeper += node.values()
            elif isinstance(node, list):
                deeper += node
        if characters > MAX_MESSAGE_CHARACTERS:
            raise InputError(f"is over the limit of {MAX_MESSAGE_CHARACTERS:,} characters a message; shorten it")
        if not (level := deeper):
            return characters
    raise InputError(f"is nested deeper than the limit of {MAX_NESTING} levels")
