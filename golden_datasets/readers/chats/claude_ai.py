"""Claude.ai's conversations.json."""

from golden_datasets.readers.transcript import Entry
from golden_datasets.readers.tree import Chat, linked, live_branch
from prunebench.formats.base import as_text
from prunebench.history.conversations import Conversation

_NOT_SENT_BACK = ("thinking", "redacted_thinking", "token_budget")


def matches(record: Entry) -> bool:
    return isinstance(record.get("chat_messages"), list) and "uuid" in record


def read(record: Entry, id: str) -> Conversation:
    nodes = linked(record["chat_messages"], "uuid", "parent_message_uuid")
    nodes.sort(key=lambda node: node.message.get("created_at") or "")
    chat = Chat()
    for message in live_branch(nodes, record.get("current_leaf_message_uuid")):
        _add(message, chat)
    return chat.conversation(record["uuid"], "a Claude.ai export", record.get("model"))


def _add(message: Entry, chat: Chat) -> None:
    """One message holds a whole turn: text, calls and their results."""
    role, time = "user" if message["sender"] == "human" else "assistant", message.get("created_at")
    texts = [as_text(attached.get("extracted_content")) for attached in message.get("attachments") or []]
    calls: list[Entry] = []
    for block in message.get("content") or [{"type": "text", "text": message.get("text")}]:
        if block["type"] in ("text", "voice_note"):
            texts.append(as_text(block.get("text")))
        elif block["type"] == "tool_use":
            calls.append(block)
        elif block["type"] == "tool_result":
            chat.say(role, "\n".join(filter(None, texts)), time)
            texts, asked = [], calls.pop(0) if calls else block
            chat.use_tool(asked.get("name"), asked.get("input"), _result(block.get("content")))
        elif block["type"] not in _NOT_SENT_BACK:
            chat.unknown[block["type"]] += 1
    for unanswered in calls:
        chat.use_tool(unanswered.get("name"), unanswered.get("input"), "")
    chat.say(role, "\n".join(filter(None, texts)), time)


def _result(content: object) -> str:
    if not isinstance(content, list):
        return as_text(content)
    return "\n".join(as_text(part.get("text") or part) for part in content)
