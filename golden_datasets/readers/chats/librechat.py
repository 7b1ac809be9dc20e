"""LibreChat's export of a conversation as JSON, flat or nested."""

from collections.abc import Iterator

from golden_datasets.readers.transcript import Entry
from golden_datasets.readers.tree import SUMMARISED, Chat, Node, lines, linked
from prunebench.formats.base import as_text
from prunebench.history.conversations import Conversation


def matches(record: Entry) -> bool:
    messages = record.get("messagesTree") or record.get("messages")
    return isinstance(messages, list) and any(
        isinstance(each, dict) and "isCreatedByUser" in each for each in messages[:1]
    )


def read(record: Entry, id: str) -> Conversation:
    """It names no live branch, so the one that was written to last is taken."""
    nodes = linked(_flattened(record.get("messagesTree") or record["messages"]), "messageId", "parentMessageId")
    options, chat = record.get("options") or {}, Chat()
    chat.say("system", as_text(options.get("promptPrefix")))
    for message in chat.live_branch(sorted(nodes, key=_age)):
        if message.get("error"):
            chat.notes.append("a reply that failed was left out")
        else:
            _add(message, chat)
    return chat.conversation(record.get("conversationId") or id, "a LibreChat export", options.get("model"))


def _flattened(messages: list[Entry]) -> Iterator[Entry]:
    """Each branch whole, before the edit or retry that replaced it."""
    waiting = messages[::-1]
    while waiting:
        message = waiting.pop()
        yield message
        waiting += reversed(message.get("children") or [])


def _age(node: Node) -> tuple[bool, str]:
    """What was written since the page was loaded has no time, and is the newest."""
    time = node.message.get("createdAt") or ""
    return not time, time


def _add(message: Entry, chat: Chat) -> None:
    role, time = "user" if message["isCreatedByUser"] else "assistant", message.get("createdAt")
    given, images = _given_with(message, chat)
    for part in message.get("content") or [{"type": "text", "text": message.get("text")}]:
        match part:
            case {"type": "text", "text": {"value": text}} | {"type": "text", "text": text}:
                chat.say(role, lines([*given, text]), time, images)
                given, images = [], 0
            case {"type": "tool_call", "tool_call": dict(used)}:
                used = used.get("function") or used
                chat.use_tool(used.get("name"), used.get("args") or used.get("arguments"), used.get("output"))
            case {"type": "summary"}:
                chat.notes.append(SUMMARISED)
            case {"type": kind} if kind not in ("think", "error"):
                chat.pass_over(kind)
    chat.say(role, lines(given), time, images)
    if message.get("summary"):
        chat.notes.append(SUMMARISED)


def _given_with(message: Entry, chat: Chat) -> tuple[list[str], int]:
    """The texts of its files and of the passages that it quotes, and how many images it has."""
    texts, images = [], 0
    for file in message.get("files") or []:
        if str(file.get("type")).startswith("image/"):
            images += 1
        else:
            texts.append(file.get("text") or chat.unread_file(file.get("filename")))
    return [*texts, *(message.get("quotes") or [])], images
