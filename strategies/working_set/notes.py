"""The note that stands in for cleared tool rounds: a line for each call, with the ids and paths that it held."""

import json
import re
from collections.abc import Sequence
from itertools import accumulate, chain, repeat
from typing import Any

from prunebench.formats.base import Format
from prunebench.history.messages import Message, ToolCall
from prunebench.history.text import identifiers

HEADING = "[Cleared to save room. Call a tool again for anything that you need from it.]"
SHORT = 80  # characters; a value up to this long is noted whole
BRIEF = 2 * SHORT  # and so is a result up to this long, once
NOTED_SHARE = 0.09
_PATH = re.compile(r"[\w@~.:-]*(?:[/\\][\w@. -]+)+|[\w-]+\.[A-Za-z]\w{0,4}")
_JSON_TEXT = re.compile(r':\s*"([^"\\]{3,40})"')
_LINE_NUMBER = re.compile(r"^ *\d+[→\t:|]", re.M)


def subjects(message: Message) -> list[str]:
    """The files that its calls are about."""
    values = (value for call in message.calls for value in call.values)
    return [value for value in values if isinstance(value, str) and len(value) <= 300 and _PATH.fullmatch(value)]


def lines(round: Sequence[Message], noted: set[str], most: int) -> list[str]:
    """`noted` holds the values that earlier notes keep, and gains up to `most` more from each text."""
    found = [
        f"said: {_start(m.text, SHORT)} {_values(m.text[SHORT // 2 :], noted, most)}"
        for m in round
        if m.text and m.role == "assistant"
    ]
    results = {result.id: result.text for message in round for result in message.results}
    for call in (call for message in round for call in message.calls):
        given, result = [str(value).strip() for value in call.values], results.get(call.id, "")
        short = [
            value for place, value in enumerate(given) if len(value) <= SHORT and (not place or value not in noted)
        ]
        noted.update(short)
        long = "\n".join(value for value in given if len(value) > SHORT)
        arguments = ", ".join(dict.fromkeys(short or [_start(long, SHORT)]))
        is_brief = len(result) <= BRIEF and result not in noted
        opening = _start(result, BRIEF if is_brief else SHORT // 2)
        noted.update([result, *identifiers(result)] if is_brief else [])
        values = f"{_values(long, noted, most)} {_values(result, noted, most)}"
        found.append(f"{call.name}({arguments}) → {opening} {values}")
    return [" ".join(line.split(" ")).strip() for line in found]


def carrying(round: Sequence[Message], format: Format, note: str) -> list[Message]:
    """The round with its long arguments cut, and the note in place of its results."""
    texts = chain([note], repeat("[cleared]"))

    def edited(message: Message) -> Message:
        if message.results:
            return format.replace_results(message, texts)
        arguments = [_shortened_arguments(call) for call in message.calls]
        return (
            format.edited(message, lambda entry: format.with_arguments(entry, iter(arguments)))
            if any(arguments)
            else message
        )

    return [edited(message) for message in round]


def _shortened_arguments(call: ToolCall) -> Any:
    def shortened(node: Any) -> Any:
        if isinstance(node, dict):
            return {key: shortened(value) for key, value in node.items()}
        if isinstance(node, list):
            return [shortened(item) for item in node]
        return f"{node[:SHORT]}… [cleared]" if isinstance(node, str) and len(node) > 4 * SHORT else node

    try:
        given = json.loads(call.arguments)
        return short if isinstance(given, dict) and (short := shortened(given)) != given else None
    except (ValueError, RecursionError):
        return None


def _start(text: str, characters: int) -> str:
    return " ".join(text[: 4 * characters].split())[:characters] + "…" * (len(text) > characters)


def _values(text: str, noted: set[str], most: int) -> str:
    """Paths first, then other ids, then the short strings of a JSON result."""
    text = _LINE_NUMBER.sub("", text[:200_000])
    found = dict.fromkeys([*sorted(identifiers(text), key=lambda value: "/" not in value), *_JSON_TEXT.findall(text)])
    new = [value for value in found if value not in noted][:most]
    room = max(
        2 * SHORT, NOTED_SHARE * len(text)
    )  # a listing is nearly all ids, and noting them all would save nothing
    new = [value for value, used in zip(new, accumulate(map(len, new)), strict=True) if used <= room]
    noted.update(new)
    return " ".join(new)
