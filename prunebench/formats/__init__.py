"""Read a log in any format as a History."""

import json
from collections.abc import Sequence
from typing import Any

from prunebench.errors import InputError, unknown
from prunebench.formats.base import Entry, Format, as_entry, read_content
from prunebench.formats.langchain import LangChain
from prunebench.formats.providers import Anthropic, OpenAIChat, OpenAIResponses
from prunebench.formats.transcripts import Pairs, SchemaGuided, ShareGPT, Speakers
from prunebench.history import Envelope, History
from prunebench.history.messages import Message

# The most telling first: a plain `{role, content}` message fits all three providers.
FORMATS: dict[str, type[Format]] = {
    format.name: format
    for format in (LangChain, OpenAIResponses, Anthropic, ShareGPT, SchemaGuided, Speakers, Pairs, OpenAIChat)
}
MESSAGES_KEYS = ("messages", "input", "conversations", "conversation", "turns", "traj", "history")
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
    system = holder.get("system") or holder.get("instructions") or holder.get("system_prompt")
    body = Envelope(log, path).wrap(None)
    return entries, Envelope(body, path, read_content(Message(None, "system"), system), _tools(holder))


def _tools(holder: Entry) -> list[Any]:
    tools = holder.get("tools") or holder.get("functions") or []
    if isinstance(tools, str):  # ShareGPT keeps them as JSON text
        try:
            tools = json.loads(tools)
        except ValueError:
            return [tools]
    return tools if isinstance(tools, list) else [tools]


def _find_messages(record: Entry) -> tuple[str, ...]:
    level: list[tuple[tuple[str, ...], Any]] = [((), record)]
    for _ in range(4):
        level = [((*path, key), value) for path, node in level if isinstance(node, dict) for key, value in node.items()]
        found = [path for path, value in level if isinstance(value, list) and any(map(is_message, value[:3]))]
        usual = [path for path in found if path[-1] in MESSAGES_KEYS]
        if len(usual or found) == 1:
            return (usual or found)[0]
        if found:
            names = " and ".join(".".join(path) for path in found)
            raise InputError(f"fields {names} each hold messages; choose one with messages_key=")
    for key in MESSAGES_KEYS:
        if key in record:
            return (key,)
    raise InputError(f"no list of messages among the fields {', '.join(record)}; name it with messages_key=")


def choose_format(entries: Sequence[Any], envelope: Envelope, name: str | None = None) -> Format:
    if name and name not in FORMATS:
        raise unknown("format", name, FORMATS)
    if not entries:
        raise InputError("the history has no messages")
    objects = [as_entry(raw) for raw in entries if isinstance(raw, dict) or hasattr(raw, "model_dump")]
    if name:
        return FORMATS[name](objects)
    shown = next((f for f in FORMATS.values() if any(map(f.marks, objects))), None)
    if shown is None:
        fields = f"the fields {', '.join(map(str, objects[0]))}" if objects else "no fields"
        raise EntryError(0, f"has {fields}; expected role and content, or another format of: {', '.join(FORMATS)}")
    if shown is OpenAIChat and envelope.path and not any(e.get("role") in ("system", "tool") for e in objects):
        holder = envelope.body
        for key in envelope.path[:-1]:
            holder = holder[key]
        if "system" in holder or any("input_schema" in t for t in envelope.tools if isinstance(t, dict)):
            shown = Anthropic if not any("tool_calls" in entry for entry in objects) else shown
    if shown is OpenAIChat and envelope.path[-1:] == ("input",):
        shown = OpenAIResponses if not any("tool_calls" in entry for entry in objects) else shown
    return shown(objects)


def read_entries(entries: Sequence[Any], format: Format, first_index: int = 0) -> list[Message]:
    messages = []
    for index, raw in enumerate(entries, first_index):
        try:
            check_limits(raw)
            messages += format.read(raw)
        except InputError as error:
            raise EntryError(index, error) from None
    return messages


def check_limits(value: Any) -> None:
    level, characters = [value], 0
    for _ in range(MAX_NESTING):
        characters += sum(len(node) for node in level if isinstance(node, str))
        if characters > MAX_MESSAGE_CHARACTERS:
            raise InputError(f"is over the limit of {MAX_MESSAGE_CHARACTERS:,} characters a message; shorten it")
        nodes = (node.values() if isinstance(node, dict) else node for node in level if isinstance(node, dict | list))
        level = [child for children in nodes for child in children]
        if not level:
            return
    raise InputError(f"is nested deeper than the limit of {MAX_NESTING} levels")
