"""LibreChat's export of a conversation as JSON, flat or nested."""

from golden_datasets.readers.transcript import Entry
from golden_datasets.readers.tree import Chat, linked, live_branch
from prunebench.formats.base import as_text
from prunebench.history.conversations import Conversation


def matches(record: Entry) -> bool:
    messages = record.get("messagesTree") or record.get("messages")
    return isinstance(messages, list) and any(
        isinstance(each, dict) and "isCreatedByUser" in each for each in messages[:1]
    )


def read(record: Entry, id: str) -> Conversation:
    """It names no live branch, so the one that was written to last is taken."""
    messages = list(record.get("messagesTree") or record["messages"])
    for message in messages:  # the list grows as it is read
        messages += message.get("children") or []
    nodes = linked(messages, "messageId", "parentMessageId")
    nodes.sort(key=lambda node: node.message.get("createdAt") or "")
    options, chat = record.get("options") or {}, Chat()
    chat.say("system", as_text(options.get("promptPrefix")))
    for message in live_branch(nodes, None):
        if not message.get("error"):
            _add(message, chat)
    return chat.conversation(record.get("conversationId") or id, "a LibreChat export", options.get("model"))


def _add(message: Entry, chat: Chat) -> None:
    role, time = "user" if message["isCreatedByUser"] else "assistant", message.get("createdAt")
    for part in message.get("content") or [{"type": "text", "text": message.get("text")}]:
        match part:
            case {"type": "text", "text": {"value": text}} | {"type": "text", "text": text}:
                chat.say(role, as_text(text), time)
            case {"type": "tool_call", "tool_call": dict(used)}:
                used = used.get("function") or used
                chat.use_tool(used.get("name"), used.get("args") or used.get("arguments"), used.get("output"))
            case {"type": kind} if kind not in ("think", "error"):
                chat.unknown[kind] += 1
