"""The notation of the material.

A script has a message a line, marked U (user), A (assistant), C (tool call) or T (its result). `U!` is evidence.
An unmarked line continues the message above it.

    [[a|b]]     one of the choices           <3-9>      a number in the range
    <name>      the same value in a scene    <#6> <@6>  six digits; six capitals and digits
    <name?>     a fresh value                <name*8>   up to eight fresh values, a line each
"""

import json
import random
import re
from collections import ChainMap
from collections.abc import Mapping
from typing import Any, NamedTuple

_SLOT = re.compile(r"<(?:(\d+)-(\d+)|([#@])(\d+)|([a-z_]+)(\?|\*\d+)?)>")
_CHOICE = re.compile(r"\[\[((?:(?!\[\[).)*?)\]\]")
_MARK = re.compile(r"^([UACT])(!?): ", re.M)
_ALPHABETS = {"#": "123456789", "@": "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"}


class Line(NamedTuple):
    entry: dict[str, Any]
    evidence: bool

    @property
    def text(self) -> str:
        return str(self.entry["content"] or self.entry["tool_calls"][0]["function"])


class Scope:
    """The values that one scene has drawn, over those of its conversation."""

    def __init__(self, draw: random.Random, patterns: Mapping[str, str], fixed: Mapping[str, str]) -> None:
        self._draw, self._patterns, self.values = draw, patterns, dict(fixed)

    def scene(self, patterns: Mapping[str, str]) -> "Scope":
        inherited = {name: value for name, value in self.values.items() if name not in patterns}
        return Scope(self._draw, ChainMap(dict(patterns), dict(self._patterns)), inherited)

    def fill(self, text: str) -> str:
        while _CHOICE.search(text):
            text = _CHOICE.sub(lambda choice: self._draw.choice(choice[1].split("|")), text)
        return _SLOT.sub(self._slot, text)

    def _slot(self, slot: re.Match[str]) -> str:
        low, high, alphabet, length, name, mode = slot.groups()
        if low:
            return str(self._draw.randint(int(low), int(high)))
        if alphabet:
            return "".join(self._draw.choices(_ALPHABETS[alphabet], k=int(length)))
        if mode:
            most = 1 if mode == "?" else int(mode[1:])
            count = self._draw.randint((most + 1) // 2, most)
            return "\n".join(dict.fromkeys(self.fill(self._patterns[name]) for _ in range(count)))
        if name not in self.values:
            self.values[name] = self.fill(self._patterns[name])
        return self.values[name]

    def perform(self, script: str) -> list[Line]:
        pieces, lines, call = _MARK.split(script)[1:], [], ""
        for mark, evidence, written in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
            text = self.fill(written.strip())
            entry: dict[str, Any] = {
                "role": "user" if mark == "U" else "assistant",
                "content": text[0].upper() + text[1:],
            }
            if mark == "C":
                call, (name, _, arguments) = self.fill("call_<@6>"), text.partition(" ")
                function = {"name": name, "arguments": json.dumps(json.loads(arguments), ensure_ascii=False)}
                entry |= {"content": None, "tool_calls": [{"id": call, "type": "function", "function": function}]}
            elif mark == "T":
                result = text.replace(",\n]", "\n]")  # JSON allows no comma after a list's last row
                entry = {"role": "tool", "tool_call_id": call, "content": result}
            lines.append(Line(entry, bool(evidence)))
        return lines
