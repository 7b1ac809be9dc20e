"""Open WebUI's export of chats."""

import html
import re

from golden_datasets.readers.transcript import Entry
from golden_datasets.readers.tree import Chat, Node, live_branch
from prunebench.formats.base import as_text
from prunebench.history.conversations import Conversation

# The app shows thinking and tool calls in these blocks, and sends back only a call's result.
_DETAILS = re.compile(r'<details\s+type="(?:reasoning|code_interpreter|tool_calls)"([^>]*)>.*?</details>', re.S)


def matches(record: Entry) -> bool:
    history = _chat(record).get("history")
    return isinstance(history, dict) and isinstance(history.get("messages"), dict)


def _chat(record: Entry) -> Entry:
    return record["chat"] if isinstance(record.get("chat"), dict) else record


def read(record: Entry, id: str) -> Conversation:
    stored, chat, model = _chat(record), Chat(), None
    history = stored["history"]
    nodes = [Node(key, message.get("parentId"), message) for key, message in history["messages"].items()]
    chat.say("system", as_text((stored.get("params") or {}).get("system") or stored.get("system")))
    for message in live_branch(nodes, history.get("currentId")):
        model, text = message.get("model") or model, as_text(message.get("content"))
        if message["role"] == "assistant":
            if output := message.get("output"):
                _add_output(output, chat, message.get("timestamp"))
                continue
            _add_calls(text, chat)
            text = _DETAILS.sub("", text).strip()
        images = sum(file.get("type") == "image" for file in message.get("files") or [])
        chat.say(message["role"], text, message.get("timestamp"), images)
    return chat.conversation(id, "an Open WebUI export", model)


def _add_output(items: list[Entry], chat: Chat, time: object) -> None:
    """Newer versions store a reply as items of OpenAI's Responses API, and send those back."""
    results = {item.get("call_id"): item.get("output") for item in items if item["type"] == "function_call_output"}
    for item in items:
        if item["type"] == "message":
            chat.say("assistant", _text_of(item.get("content")), time)
        elif item["type"] == "function_call":
            chat.use_tool(item.get("name"), item.get("arguments"), _text_of(results.get(item.get("call_id"))))
        elif item["type"] not in ("reasoning", "function_call_output"):
            chat.unknown[item["type"]] += 1


def _text_of(parts: object) -> str:
    if not isinstance(parts, list):
        return as_text(parts)
    return "\n".join(as_text(part.get("text")) for part in parts)


def _add_calls(text: str, chat: Chat) -> None:
    for attributes in _DETAILS.findall(text):
        fields = {name: html.unescape(value) for name, value in re.findall(r'(\w+)="([^"]*)"', attributes)}
        if "result" in fields:
            chat.use_tool(fields.get("name"), fields.get("arguments"), fields["result"])
