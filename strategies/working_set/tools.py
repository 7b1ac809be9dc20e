"""What a tool call is, by its shape and by the names that the common agents give their tools."""

import re
from collections.abc import Iterator
from itertools import pairwise

from prunebench.history.messages import ToolCall

# The words of a tool's name, if it asks the user, loads instructions or tools, runs a subagent, or holds a plan.
_ANSWERS_ONCE = {
    *("ask", "question", "clarify", "human", "userinput", "skill", "skills", "instructions", "toolsearch"),
    "searchtools",
    *("agent", "subagent", "delegate", "handoff", "newtask", "taskoutput", "plan", "todo", "todos", "todowrite"),
}
_EDITS = re.compile(r"edit|write|patch|replace|insert", re.I)
_WORD = re.compile(r"[A-Z]?[a-z]+")
_PATH = re.compile(r"[\w@~.:-]*(?:[/\\][\w@. -]+)+|[\w-]+\.[A-Za-z]\w{0,4}")
_FILE_NAME = re.compile(r"(?<![\w.-])[\w-][\w.-]{0,80}\.[A-Za-z]\w{0,5}(?![\w./-])")
_INSTRUCTIONS = re.compile(
    r"(?:agents|claude|gemini|skill|spec|specification|plan|task|instruction|requirement)s?(?![a-z]).*\.md$", re.I
)
_TICKET = re.compile(
    r"https?://[^\s)>\"']{8,200}|\b[A-Z]{2,8}-\d+\b|(?<=#)\d{2,}\b|\b[\w-]{1,80}\.(?:md|rst|txt|pdf)\b"
)
_SIZES = ("offset", "limit", "timeout")
SHORT_ARGUMENT, SHORT_TASK, TICKETS_WITHIN = 300, 200, 5000  # characters


def answers_once(call: ToolCall) -> bool:
    """Whether calling it again would not bring its result back."""
    words = _words_of(call)
    if words == ["task"] or not _ANSWERS_ONCE.isdisjoint(words):
        return True
    arguments = dict(call.named_values)
    task = str(arguments.get("prompt") or arguments.get("task") or "")
    return "question" in arguments or "questions" in arguments or (len(task) > SHORT_TASK and "url" not in arguments)


def edits(call: ToolCall) -> bool:
    return bool(_EDITS.search(call.name))


def fetches_the_task(call: ToolCall, tickets: frozenset[str]) -> bool:
    """It reads a file of instructions, or an issue, address or document that the user has named."""
    if edits(call):
        return False
    named = {name for text in _short_arguments(call) for name in (*tickets_in(text), *text.split())}
    return any(map(_INSTRUCTIONS.match, files_of(call))) or not tickets.isdisjoint(named)


def tickets_in(text: str) -> frozenset[str]:
    return frozenset(_TICKET.findall(text[:TICKETS_WITHIN]))


def files_of(call: ToolCall) -> frozenset[str]:
    """The names of those in an argument that is a path, in a short command, or in the headings of a patch."""
    texts = []
    for name, value in call.named_values:
        text = str(value)
        if len(text) <= SHORT_ARGUMENT and (name in ("command", "cmd") or _PATH.fullmatch(text)):
            texts.append(text)
        elif text.startswith("*** Begin Patch"):
            texts += re.findall(r"^\*\*\* \w+ File: .{1,300}", text, re.M)
    return frozenset(_FILE_NAME.findall(" ".join(texts)))


def _words_of(call: ToolCall) -> list[str]:
    """Those of its name, alone and joined in pairs. An MCP server's name comes first, and is left out."""
    words = [word.lower() for word in _WORD.findall(call.name.rpartition("__")[2])]
    return words + [first + second for first, second in pairwise(words)]


def _short_arguments(call: ToolCall) -> Iterator[str]:
    texts = (str(value) for name, value in call.named_values if name not in _SIZES)
    return (text for text in texts if len(text) <= SHORT_ARGUMENT)
