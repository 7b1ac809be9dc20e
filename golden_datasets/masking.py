"""Replace e-mail addresses, phone numbers and keys, each value always by the same stand-in."""

import json
import re
from collections import defaultdict
from functools import partial
from typing import Any

from golden_datasets.readers import golden
from golden_datasets.readers.records import Record
from prunebench import keys
from prunebench.history.conversations import Conversation

_PATTERNS = {
    "key": keys.SHAPED.pattern,
    "named key": keys.NAMED.pattern,
    "email": rf"{keys.WORD_START}(?P<value>[\w.+'%-]{{1,64}}@[\w-]+(?:\.[\w-]+)+)",
    "phone": rf"{keys.WORD_START}(?P<value>\+\d(?:[ .()-]{{0,2}}\d){{7,13}}"
    rf"|(?:1[ .-])?(?:\(\d{{3}}\) ?|\d{{3}}[ .-])\d{{3}}[ .-]\d{{4}}"
    r"|0\d{1,4}[ -]\d{3,4}[ -]?\d{3,4})(?![\w-])",
    "named phone": rf"(?i:(?:phone|mobile|tel)(?:[ _]?number)?(?:{keys.AFTER_A_NAME}| is ))(?P<value>\d{{7,15}})\b",
}
_COMPILED = {kind: re.compile(pattern, re.ASCII) for kind, pattern in _PATTERNS.items()}
_STAND_INS = {"key": "key_{:04}", "email": "person{}@example.com", "phone": "phone_{:04}"}
_KEY_FIELD = re.compile(r"(?:api[_-]?key|secret|token|password)$", re.I)
_PHONE_FIELD = re.compile(r"(?:phone|mobile)(?:_?number)?$", re.I)
_OPAQUE_FIELDS = ("signature", "encrypted_content")  # the provider rejects them if they change


class Masker:
    """Values are numbered as they are first met. A hash would let anyone test a guess at the original."""

    def __init__(self) -> None:
        self.seen: dict[str, dict[str, int]] = defaultdict(dict)

    def conversation(self, conversation: Conversation) -> Conversation:
        return golden.read(
            [Record(self._mask(json.loads(line)), conversation.id) for line in golden.write(conversation)]
        )

    def _mask(self, node: Any, field: str = "") -> Any:
        if isinstance(node, dict):
            return {key: value if key in _OPAQUE_FIELDS else self._mask(value, key) for key, value in node.items()}
        if isinstance(node, list):
            return [self._mask(item, field) for item in node]
        if node and isinstance(node, str | int):
            return self._masked_value(node, field)
        return node

    def _masked_value(self, value: str | int, field: str) -> str | int:
        if _KEY_FIELD.search(field):
            return self._stand_in("key", str(value))
        if _PHONE_FIELD.search(field):
            return self._stand_in("phone", str(value))
        if isinstance(value, str):
            for kind, pattern in _COMPILED.items():
                value = pattern.sub(partial(self._replaced, kind.removeprefix("named ")), value)
        return value

    def _replaced(self, kind: str, found: re.Match[str]) -> str:
        before, stand_in = found.string[found.start() : found.start("value")], self._stand_in(kind, found["value"])
        bare_json_number = kind == "phone" and re.search(r'"\s*:\s*$', before)
        return before + (f'"{stand_in}"' if bare_json_number else stand_in)

    def _stand_in(self, kind: str, value: str) -> str:
        same = {"phone": re.sub(r"\D", "", value)[-10:], "email": value.lower()}.get(kind, value)
        return _STAND_INS[kind].format(self.seen[kind].setdefault(same, len(self.seen[kind]) + 1))
