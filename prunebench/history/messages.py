"""One message model for every log format."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

Role = Literal["system", "user", "assistant", "tool"]
_REMINDERS = re.compile(r"<(system[-_]reminder|environment_context|environment_details)>.*?(?:</\1>|\Z)", re.S)
_FAILED = re.compile(
    r"""\W{0,4}(?:tool_use_error|error\b|traceback|exit code:? [1-9]|(?s:.{0,200}?)exited with code [1-9])""", re.I
)


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str

    @property
    def named_values(self) -> list[tuple[str, Any]]:
        """Each string and number in the arguments, with its key. Arguments that are not JSON are one string."""
        try:
            return list(_leaves("", json.loads(self.arguments)))
        except (ValueError, RecursionError):
            return [("", self.arguments)]

    @property
    def values(self) -> list[Any]:
        return [value for _, value in self.named_values]


def _leaves(name: str, node: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(node, dict):
        for key, child in node.items():
            yield from _leaves(key, child)
    elif isinstance(node, list):
        for child in node:
            yield from _leaves(name, child)
    elif node is not None and not isinstance(node, bool):
        yield name, node


@dataclass(frozen=True, slots=True)
class ToolResult:
    id: str
    text: str
    flagged: bool = False  # as an error, by the format's own field

    @property
    def failed(self) -> bool:
        return self.flagged or bool(_FAILED.match(self.text))


@dataclass(eq=False, slots=True)
class Message:
    """A message as prunebench reads it. `raw` is the log's own entry, which is what gets written back."""

    raw: Any
    role: Role
    text: str = ""
    name: str | None = None
    calls: list[ToolCall] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)
    images: list[dict[str, Any]] = field(default_factory=list)  # as OpenAI `image_url` values
    media_tokens: int = 0
    thinking: str | None = None
    protected: bool = False
    second_of_pair: bool = False  # shares `raw` with the message before it
    binds_next: bool = False  # a reasoning item, which the provider rejects without the item after it
    block_ids: tuple[str, ...] = ()  # of blocks that are no calls of the client's, such as a server's own tool
    refers_to: tuple[str, ...] = ()  # the ids that such blocks name
    signatures: int = 0  # Gemini's thought signatures
    compaction: bool = False  # it holds the provider's summary of all that came before it
    answers_server: bool = False  # a result whose call is in an earlier response that the provider holds
    fault: str | None = None  # a provider rule that this message breaks on its own
    time: float | None = None  # seconds since 1970
    date: str | None = None  # a session date that a data set means the answerer to see
    embedding: tuple[str, list[float]] | None = None  # the embedder's name, and the stored vector

    def without_time(self) -> "Message":
        """As a request carries it. A data set's session date is part of what the model is shown."""
        return self if self.time is None or self.date else replace(self, time=None)

    @property
    def content(self) -> str:
        """All that the message says: tool results, text and tool calls."""
        if not self.calls and not self.results:
            return self.text
        parts = [*(r.text for r in self.results), self.text, *(f"{c.name}({c.arguments})" for c in self.calls)]
        return "\n".join(part for part in parts if part)

    @property
    def gist(self) -> str:
        """As much of the content as is worth searching, so that a huge message takes no longer than a long one."""
        return self.content[:100_000]

    @property
    def own_words(self) -> str:
        """The text without what an agent's runtime has put into it."""
        return _REMINDERS.sub("", self.text).strip()

    @property
    def is_reminder(self) -> bool:
        """Its text is the runtime's, not a person's."""
        return self.role in ("user", "tool") and self.text.lstrip()[:1] == "<" and not self.own_words

    @property
    def attributed(self) -> str:
        """The content with its named speaker, in the wording that embeds best."""
        if self.name and self.role in ("user", "assistant"):
            return f'{self.name} said, "{self.content}"'
        return self.content

    @property
    def line(self) -> str:
        """The message as a line of a transcript."""
        date = f"[{self.date}] " if self.date else ""
        return f"{date}{self.name or self.role}: {self.content}"
