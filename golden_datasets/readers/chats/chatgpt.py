"""ChatGPT's conversations.json."""

from golden_datasets.readers.transcript import Entry
from golden_datasets.readers.tree import Chat, Node, live_branch
from prunebench.formats.base import as_text
from prunebench.history.conversations import Conversation

_NOT_SENT_BACK = ("thoughts", "reasoning_recap")
_TEXT_FIELDS = ("text", "result", "user_profile", "user_instructions", "model_set_context")
_INSTRUCTIONS = ("user_editable_context", "model_editable_context")  # hidden from the user, and shown to the model


def matches(record: Entry) -> bool:
    nodes = record.get("mapping")
    return isinstance(nodes, dict) and any(isinstance(node, dict) and "message" in node for node in nodes.values())


def read(record: Entry, id: str) -> Conversation:
    chat, model = Chat(), None
    asked: tuple[str, str] | None = None  # a tool's name and arguments, until its result comes
    for message in filter(_was_sent, _live_messages(record)):
        content, author = message["content"], message.get("author") or {}
        text, images = _text_and_images(content, chat)
        model = (message.get("metadata") or {}).get("model_slug") or model
        if content.get("content_type") in _INSTRUCTIONS:
            chat.say("system", text)
        elif author["role"] == "tool":
            if text or asked:
                name, arguments = asked or (author.get("name"), "{}")
                chat.use_tool(name, arguments, text)
            asked = None
        elif message.get("recipient") not in (None, "all"):
            if asked:
                chat.use_tool(*asked, "")
            asked = message["recipient"], as_text({"input": text})
        else:
            chat.say(author["role"], text, message.get("create_time"), images)
    return chat.conversation(id, "a ChatGPT export", model)


def _live_messages(record: Entry) -> list[Entry]:
    nodes = [Node(key, node.get("parent"), node.get("message") or {}) for key, node in record["mapping"].items()]
    nodes.sort(key=lambda node: node.message.get("create_time") or 0)
    return live_branch(nodes, record.get("current_node"))


def _was_sent(message: Entry) -> bool:
    """A weight of 0 marks a message that was withdrawn, but instructions have it too."""
    if not message.get("content"):
        return False
    kind = message["content"].get("content_type")
    if kind in _INSTRUCTIONS:
        return True
    return kind not in _NOT_SENT_BACK and message.get("weight") != 0


def _text_and_images(content: Entry, chat: Chat) -> tuple[str, int]:
    parts = content.get("parts") or []
    texts = [part if isinstance(part, str) else part.get("text") for part in parts if part]
    texts += [content.get(field) for field in _TEXT_FIELDS]
    if content.keys().isdisjoint(("parts", *_TEXT_FIELDS)):
        chat.unknown[str(content.get("content_type"))] += 1
    images = sum(isinstance(part, dict) and part.get("content_type") == "image_asset_pointer" for part in parts)
    return "\n".join(as_text(text) for text in texts if text), images
