"""ChatGPT's conversations.json."""

from dataclasses import dataclass, field

from golden_datasets.readers.transcript import Entry
from golden_datasets.readers.tree import Chat, Node, lines
from prunebench.formats.base import as_text
from prunebench.history.conversations import Conversation

_NOT_SENT_BACK = ("thoughts", "reasoning_recap")
_TEXT_FIELDS = ("text", "result", "user_profile", "user_instructions", "model_set_context")
_INSTRUCTIONS = ("user_editable_context", "model_editable_context")  # hidden from the user, and shown to the model


@dataclass
class _Call:
    """One call may get several messages back, such as a quote from each page that it opened."""

    name: str | None
    arguments: str = "{}"
    results: list[str] = field(default_factory=list)
    images: int = 0


def matches(record: Entry) -> bool:
    nodes = record.get("mapping")
    if not isinstance(nodes, dict):
        return False
    return "current_node" in record or any(isinstance(node, dict) and "message" in node for node in nodes.values())


def read(record: Entry, id: str) -> Conversation:
    chat, model = Chat(), None
    call: _Call | None = None  # the latest, while its results may still come
    for message in chat.live_branch(_nodes(record), record.get("current_node")):
        if not message.get("content") or message["content"].get("content_type") in _NOT_SENT_BACK:
            continue
        model = _metadata(message).get("model_slug") or model
        if message["author"]["role"] == "tool":
            call = _with_result(call, message, chat)
            continue
        _close(call, chat)
        call = None
        if message.get("recipient") in (None, "all"):
            _say(message, chat)
        else:
            call = _Call(message["recipient"], as_text({"input": _text(message["content"], chat)}))
    _close(call, chat)
    return chat.conversation(id, "a ChatGPT export", model)


def _nodes(record: Entry) -> list[Node]:
    nodes = [
        Node(key, node.get("parent"), node.get("message") or {}, node.get("children") or ())
        for key, node in record["mapping"].items()
    ]
    return sorted(nodes, key=lambda node: node.message.get("create_time") or 0)


def _say(message: Entry, chat: Chat) -> None:
    """A weight of 0 marks a message that was withdrawn, but instructions have it too."""
    content, metadata = message["content"], _metadata(message)
    text = _text(content, chat)
    if content.get("content_type") in _INSTRUCTIONS:
        chat.say("system", text)
    elif message.get("weight") != 0:
        documents = [file for file in metadata.get("attachments") or [] if not _is_an_image(file)]
        names = [chat.unread_file(file.get("name")) for file in documents]
        chat.say(message["author"]["role"], lines([*names, text]), message.get("create_time"), _images(content))
    elif text:
        chat.notes.append("a message that ChatGPT had withdrawn was left out")
    if metadata.get("search_result_groups"):
        chat.notes.append("the list of web pages under a reply was not read")


def _with_result(call: _Call | None, message: Entry, chat: Chat) -> _Call | None:
    text = _text(message["content"], chat) or _pages_found(_metadata(message))
    images = _images(message["content"])
    if not text and not images:
        return call
    if message.get("weight") == 0:
        chat.notes.append(
            "a tool's result with no weight stays in the history, though ChatGPT may have sent it only once"
        )
    call = call or _Call(message["author"].get("name"))
    call.results.append(text)
    call.images += images
    return call


def _close(call: _Call | None, chat: Chat) -> None:
    if not call:
        return
    if not call.results:
        chat.notes.append("the export has no result for a tool call")
    chat.use_tool(call.name, call.arguments, lines(call.results), call.images)


def _text(content: Entry, chat: Chat) -> str:
    if content.keys().isdisjoint(("parts", *_TEXT_FIELDS)):
        chat.pass_over(content.get("content_type"))
    texts = []
    for part in filter(None, content.get("parts") or []):
        if isinstance(part, str):
            texts.append(part)
        elif "text" in part:
            texts.append(part["text"])
        elif part.get("content_type") != "image_asset_pointer":
            chat.pass_over(part.get("content_type"))
    return lines([*texts, *map(content.get, _TEXT_FIELDS)])


def _pages_found(metadata: Entry) -> str:
    """A newer export leaves a search's result empty, and lists what it found here."""
    pages = [page for group in metadata.get("search_result_groups") or [] for page in group.get("entries") or []]
    return lines(page.get(name) for page in pages for name in ("title", "url", "snippet"))


def _images(content: Entry) -> int:
    parts = [part for part in content.get("parts") or [] if isinstance(part, dict)]
    return sum(part.get("content_type") == "image_asset_pointer" for part in parts)


def _is_an_image(attachment: Entry) -> bool:
    """Then it is among the message's parts too."""
    return "width" in attachment or str(attachment.get("mime_type")).startswith("image/")


def _metadata(message: Entry) -> Entry:
    return message.get("metadata") or {}
