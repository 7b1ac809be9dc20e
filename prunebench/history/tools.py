"""What a tool call is for, by its shape and by the names that the common agents give their tools."""

import re
from functools import lru_cache
from itertools import pairwise

from prunebench.history.messages import ToolCall

SHORT_ARGUMENT, SHORT_TASK = 300, 200  # characters
# Words of a tool's name.
_EDITS = {"edit", "editor", "multiedit", "write", "patch", "replace", "insert"}
_READS = {"read", "view", "open", "get", "fetch"}
_ASKS = {"ask", "question", "clarify", "clarification", "human", "userinput"}
_LOADS_INSTRUCTIONS = {"skill", "skills", "instructions", "toolsearch", "searchtools"}
_DELEGATES_OR_PLANS = {
    "agent",
    "subagent",
    "delegate",
    "handoff",
    "newtask",
    "taskoutput",
    "plan",
    "todo",
    "todos",
    "todowrite",
}
_WORD = re.compile(r"[A-Z]?[a-z]+")
_READING_COMMAND = re.compile(r"\s*(?:cat|head|tail|nl|sed -n|view)\b")
_PATH = re.compile(r"[\w@~.:-]*(?:[/\\][\w@. -]+)+|[\w-]+\.[A-Za-z]\w{0,4}")
_FILE_NAME = re.compile(r"(?<![\w.-])[\w-][\w.-]{0,80}\.[A-Za-z]\w{0,5}(?![\w./-])")
# Names of arguments. `comment_id` and `reason_code` say what to act on, so only the last word counts.
_COMMENTARY = re.compile(
    r"(?:description|explanation|reason(?:ing)?|thought|rationale|summary|justification|comment|activeform)s?$", re.I
)
_OPTION = re.compile(
    r"priority|mode$|_type$|^(?:status|offset|limit|head_limit|timeout\w*|max_\w+|view_range|glob|type|model|-\w)$",
    re.I,
)
_CODE = re.compile(r"command|cmd|script|code|expression", re.I)


@lru_cache(maxsize=4096)
def edits(call: ToolCall) -> bool:
    """An editor's `view` command does not, nor does a write to a list of tasks."""
    words = _words_of(call.name)
    return not _EDITS.isdisjoint(words) and _DELEGATES_OR_PLANS.isdisjoint(words) and not _has_a_reading_command(call)


def reads(call: ToolCall) -> bool:
    return not _READS.isdisjoint(_words_of(call.name)) or _has_a_reading_command(call)


def asks_the_user(call: ToolCall) -> bool:
    return not _ASKS.isdisjoint(_words_of(call.name))


def answers_once(call: ToolCall) -> bool:
    """Whether calling it again would not bring its result back."""
    words = _words_of(call.name)
    if words == {"task"} or not words.isdisjoint(_ASKS | _LOADS_INSTRUCTIONS | _DELEGATES_OR_PLANS):
        return True
    arguments = dict(call.named_values)
    task = str(arguments.get("prompt") or arguments.get("task") or "")
    return "question" in arguments or "questions" in arguments or (len(task) > SHORT_TASK and "url" not in arguments)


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


def is_commentary(argument: str) -> bool:
    """In it the agent explains itself."""
    return bool(_COMMENTARY.search(argument))


def is_an_option(argument: str) -> bool:
    """In it the agent picks from the tool's own choices, or says how much it wants."""
    return bool(_OPTION.search(argument))


def is_code(argument: str) -> bool:
    return bool(_CODE.search(argument))


def _has_a_reading_command(call: ToolCall) -> bool:
    return any(_READING_COMMAND.match(str(value)) for name, value in call.named_values if not name or is_code(name))


@lru_cache(maxsize=1024)
def _words_of(name: str) -> frozenset[str]:
    """Alone and joined in pairs. An MCP server's name comes first, and is left out."""
    words = [word.lower() for word in _WORD.findall(name.rpartition("__")[2])]
    return frozenset(words + [first + second for first, second in pairwise(words)])
