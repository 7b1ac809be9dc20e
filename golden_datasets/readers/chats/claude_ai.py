"""Claude.ai's conversations.json."""

from golden_datasets.readers.transcript import Entry
from golden_datasets.readers.tree import Chat, lines, linked
from prunebench.formats.base import as_text
from prunebench.history.conversations import Conversation

_NOT_SENT_BACK = ("thinking", "redacted_thinking", "token_budget")
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


def matches(record: Entry) -> bool:
    return isinstance(record.get("chat_messages"), list) and "uuid" in record


def read(record: Entry, id: str) -> Conversation:
    nodes = linked(record["chat_messages"], "uuid", "parent_message_uuid")
    nodes.sort(key=lambda node: node.message.get("created_at") or "")
    chat = Chat()
    for message in chat.live_branch(nodes, record.get("current_leaf_message_uuid")):
        before = len(chat.entries)
        _add(message, chat)
        if len(chat.entries) == before:
            chat.notes.append("a message with no text was left out")
    return chat.conversation(record["uuid"], "a Claude.ai export", record.get("model"))


def _add(message: Entry, chat: Chat) -> None:
    """One message holds a whole turn: files, text, calls and their results."""
    role, time = "user" if message["sender"] == "human" else "assistant", message.get("created_at")
    blocks = message.get("content") or [{"type": "text", "text": message.get("text")}]
    results = [block for block in blocks if block["type"] == "tool_result"]
    texts, images = _uploads(message, chat)
    for block in blocks:
        if block["type"] in ("text", "voice_note"):
            texts.append(as_text(block.get("text")))
        elif block["type"] == "tool_use":
            chat.say(role, lines(texts), time)
            texts = []
            chat.use_tool(block.get("name"), block.get("input"), _text_of(_take_result(block, results)))
        elif block["type"] not in (*_NOT_SENT_BACK, "tool_result"):
            chat.pass_over(block["type"])
    for unasked in results:
        chat.use_tool(unasked.get("name"), None, _text_of(unasked))
    chat.say(role, lines(texts), time, images)


def _uploads(message: Entry, chat: Chat) -> tuple[list[str], int]:
    """Their texts, and how many are images. `attachments` have their text, and `files` only a name."""
    attachments = message.get("attachments") or []
    texts = [each.get("extracted_content") or chat.unread_file(each.get("file_name")) for each in attachments]
    attached, images = {each.get("file_name") for each in attachments}, 0
    for file in message.get("files") or []:
        name = file.get("file_name")
        if file.get("file_kind") == "image" or str(name).lower().endswith(_IMAGE_SUFFIXES):
            images += 1
        elif name not in attached:
            texts.append(chat.unread_file(name))
    return texts, images


def _take_result(call: Entry, results: list[Entry]) -> Entry:
    """An older export has no ids, and its results are in the order of the calls."""
    for place, result in enumerate(results):
        if not call.get("id") or result.get("tool_use_id") in (None, call["id"]):
            return results.pop(place)
    return {}


def _text_of(result: Entry) -> str:
    content = result.get("content")
    if not isinstance(content, list):
        return as_text(content)
    return lines(part.get("text") or part for part in content)
