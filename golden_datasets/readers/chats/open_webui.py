"""Open WebUI's export of chats."""

import html
import re
from dataclasses import replace
from typing import NamedTuple

from golden_datasets.readers.call import first_of
from golden_datasets.readers.transcript import Entry
from golden_datasets.readers.tree import SUMMARISED, Chat, Node, lines
from golden_datasets.readers.usage import recorded
from prunebench.formats.base import as_text
from prunebench.history import times
from prunebench.history.conversations import Conversation, Step

# The app shows thinking and tool calls in these blocks, and sends back only a call's result.
_DETAILS = re.compile(r'<details\s+type="(reasoning|code_interpreter|tool_calls)"([^>]*)>.*?</details>', re.S)


class _Reply(NamedTuple):
    message: Entry
    sources: range  # the places of the entries that hold its sources
    own: range  # and of those that the model wrote, with their results


def matches(record: Entry) -> bool:
    history = _chat(record).get("history")
    return isinstance(history, dict) and isinstance(history.get("messages"), dict)


def _chat(record: Entry) -> Entry:
    return record["chat"] if isinstance(record.get("chat"), dict) else record


def read(record: Entry, id: str) -> Conversation:
    stored, chat, model = _chat(record), Chat(), None
    replies = []
    chat.say("system", as_text((stored.get("params") or {}).get("system") or stored.get("system")))
    for message in chat.live_branch(_nodes(stored["history"]), stored["history"].get("currentId")):
        model = message.get("model") or model
        if first_of(message, "contextSummary", "context_summary"):
            chat.notes.append(SUMMARISED)
        if message["role"] == "assistant":
            replies.append(_add_reply(message, chat))
        else:
            _say(message, as_text(message.get("content")), chat)
    conversation = chat.conversation(id, "an Open WebUI export", model)
    return replace(conversation, logged_steps=_steps(conversation, replies))


def _nodes(history: Entry) -> list[Node]:
    nodes = [
        Node(key, message.get("parentId"), message, message.get("childrenIds") or ())
        for key, message in history["messages"].items()
    ]
    return sorted(nodes, key=lambda node: times.seconds(node.message.get("timestamp")) or 0)


def _say(message: Entry, text: str, chat: Chat) -> None:
    """The model sees a document through the passages that are found in it, and those are the reply's sources."""
    names, images = [], 0
    for file in message.get("files") or []:
        if file.get("type") == "image" or str(file.get("content_type")).startswith("image/"):
            images += 1
        else:
            names.append(chat.unread_file(file.get("name")))
    chat.say(message["role"], lines([*names, text]), message.get("timestamp"), images)


def _add_reply(message: Entry, chat: Chat) -> _Reply:
    before = len(chat.entries)
    _add_sources(message, chat)
    start = len(chat.entries)
    if message.get("output"):
        _add_output(message, chat)
    else:
        _add_content(message, chat)
    if len(chat.entries) == start:
        chat.notes.append("a reply that failed was left out")
    return _Reply(message, range(before, start), range(start, len(chat.entries)))


def _add_sources(message: Entry, chat: Chat) -> None:
    """The app finds them itself, and puts them into the request. They stand here as a tool's result."""
    sources = first_of(message, "sources", "citations") or []
    passages = [as_text(passage) for source in sources for passage in source.get("document") or []]
    if not passages:
        return
    if _calls_tools(message):
        chat.notes.append("the sources of a reply that called tools were not read, since they may repeat the results")
        return
    chat.use_tool("retrieve", {}, "\n\n".join(passages))
    chat.notes.append("a reply's sources stay in the history as a tool's result, though the app sent them only once")


def _calls_tools(message: Entry) -> bool:
    kinds = [item["type"] for item in message.get("output") or []]
    kinds += [kind for kind, _ in _DETAILS.findall(as_text(message.get("content")))]
    return "function_call" in kinds or "tool_calls" in kinds


def _add_output(message: Entry, chat: Chat) -> None:
    """Newer versions store a reply as items of OpenAI's Responses API, and send those back."""
    items = message["output"]
    results = {item.get("call_id"): item.get("output") for item in items if item["type"] == "function_call_output"}
    for item in items:
        if item["type"] == "message":
            text, images = _text_and_images(item.get("content"))
            chat.say("assistant", text, message.get("timestamp"), images)
        elif item["type"] == "function_call":
            text, images = _text_and_images(results.get(item.get("call_id")))
            chat.use_tool(item.get("name"), item.get("arguments"), text, images)
        elif item["type"] == "open_webui:context_compaction":
            chat.notes.append(SUMMARISED)
        elif item["type"] not in ("reasoning", "function_call_output"):
            chat.pass_over(item["type"])


def _text_and_images(parts: object) -> tuple[str, int]:
    if not isinstance(parts, list):
        return as_text(parts), 0
    return lines(part.get("text") for part in parts), sum(part.get("type") == "input_image" for part in parts)


def _add_content(message: Entry, chat: Chat) -> None:
    content = as_text(message.get("content"))
    text, end = "", 0
    for block in _DETAILS.finditer(content):
        text, end = text + content[end : block.start()], block.end()
        kind, attributes = block.groups()
        fields = {name: html.unescape(value) for name, value in re.findall(r'(\w+)="([^"]*)"', attributes)}
        if "result" in fields:
            chat.say("assistant", text.strip(), message.get("timestamp"))
            chat.use_tool(fields.get("name"), fields.get("arguments"), fields["result"])
            text = ""
        elif kind != "reasoning":
            chat.pass_over(kind)
    _say(message, (text + content[end:]).strip(), chat)


def _steps(conversation: Conversation, replies: list[_Reply]) -> list[Step]:
    """Each request with its own model and usage. Finding the sources is no request."""
    at = {step.position: step for step in conversation.steps}
    steps = []
    for reply in replies:
        own = [at[place] for place in reply.own if place in at]
        usage = recorded(first_of(reply.message, "usage", "info"))
        if usage and len(own) > 1:  # it is their sum in some versions, and the last one's in others
            conversation.notes.append("the usage of a reply that took several requests was not read")
            usage = None
        for step in own:
            time = times.seconds(reply.message.get("timestamp")) if reply.sources else step.time
            steps.append(step._replace(time=time, model=reply.message.get("model") or step.model, usage=usage))
    return steps
