"""The note that stands in for a cleared result: what was called, whether it failed, and how to get it again."""

import re

from prunebench.history import tools
from strategies.working_set.results import LONGEST_READ, Result

LINE_CHARACTERS = 140
_FAILURE = re.compile(r"\W{0,4}(?:error|fail(?:ed)?|fatal|panic|traceback|exit (?:code|status):? [1-9])\b", re.I)
_DEFINITION = re.compile(
    r"(?: *\d+[→\t:|])?(?:#{1,3} |\s{0,4}(?:pub |export |async |default )*"
    r"""(?:(?:def|class|func|fn|function|struct|enum|type|const|import|from|use|mod) |(?:\w+ )?"[\w.-]+/[\w./-]+"$))"""
)
_NAMING_FIELD = re.compile(r"""\s*["'](?:\w+_)?(?:id|number|name|title|path|url)["']:""")
_STARTS_WITH_A_PATH = re.compile(r"\W{0,4}(?:\w+: +)?([\w.~-]*/[\w./-]*?\.[A-Za-z]\w{0,4})(?:$|[:-]\d|:)")
_BEFORE_A_FIELD = re.compile(r'(?<=[,{\[]) ?(?="[\w-]{1,40}": ?)')


def note(result: Result, share: float) -> str:
    """It may quote this `share` of the result."""
    lines, outcome = _lines(result.text), "failed" if result.failed else "ran"
    text = f"Cleared to save room: this {result.call.name} call {outcome}, with {len(lines)} lines of output."
    if tools.edits(result.call):  # which must not be made twice
        text += " Read the file again to see it as it is."
    else:
        text += " Call again for them if that is safe."
    if quoted := _telling(lines, room=share * len(result.text)):
        text += " Some of them:" + "".join(f"\n- {line}" for line in quoted)
    return f"[{text}]"


def _lines(text: str) -> list[str]:
    """JSON is read a field at a time, and a long text in it by its own lines."""
    text = text[:LONGEST_READ].strip()
    if text[:1] not in "[{":
        return text.split("\n")
    return _BEFORE_A_FIELD.sub("\n", text).replace("\\n", "\n").split("\n")


def _telling(lines: list[str], room: float) -> list[str]:
    """Signs of failure stay whatever the room. Then come the lines that name things, and then definitions."""
    failures = [number for number, line in enumerate(lines) if _FAILURE.match(line)]
    chosen = {*failures[:1], *failures[-2:]}
    for number in _naming(lines):
        room -= min(len(lines[number]), LINE_CHARACTERS)
        if room < 0:
            break
        chosen.add(number)
    return list(dict.fromkeys(_shortened(lines[number].strip()) for number in sorted(chosen)))


def _naming(lines: list[str]) -> list[int]:
    """The numbers of the short lines that name a path for the first time, then a record's id, then a definition."""
    first_with_path: dict[str, int] = {}
    fields, definitions = [], []
    for number, line in enumerate(lines):
        if len(line) > 2 * LINE_CHARACTERS:
            continue
        if found := _STARTS_WITH_A_PATH.match(line):
            first_with_path.setdefault(found[1], number)
        if _NAMING_FIELD.match(line):
            fields.append(number)
        if _DEFINITION.match(line):
            definitions.append(number)
    return [*first_with_path.values(), *fields, *definitions]


def _shortened(line: str) -> str:
    return line if len(line) <= LINE_CHARACTERS else f"{line[:LINE_CHARACTERS]}…"
