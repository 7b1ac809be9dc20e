"""The words that a pruner takes for worth keeping as they are."""

import re

_WORD = re.compile(r"[\w./:@-]+", re.A)


def codes_in(text: str) -> list[str]:
    """Those with a digit, an underscore or an @ in them, and paths."""
    words = (word.strip("_./:@-") for word in _WORD.findall(text))
    return list(dict.fromkeys(word for word in words if 3 <= len(word) <= 120 and _is_a_code(word)))


def _is_a_code(word: str) -> bool:
    if word.isalpha():
        return False
    return "_" in word or "@" in word or any(map(str.isdigit, word)) or "." in word.partition("/")[2]
