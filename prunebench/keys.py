"""Keys and tokens in text and in settings, told by their shape or by the name before them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

MASK, HIDDEN = "[masked key]", "[hidden]"
WORD_START = r"(?:(?<![\w.+\\-])|(?<=\\[nt]))"  # tool arguments are JSON text, in which a line ends with \n
AFTER_A_NAME = r"""\\?["']?\s{0,3}[:=]\s{0,3}\\?["']?"""
_SHAPES = (
    r"(?:sk|pk|rk|gh[pousr]|github_pat|glpat|xox[abprs]|hf|npm|pypi)[-_][\w-]{16,}",
    r"A[KS]IA[A-Z0-9]{16}",
    r"AIza[\w-]{30,}",
    r"eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]+",
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]+-----END [A-Z ]*-----",
)
_NAMES = r"(?:api[_-]?key|access[_-]?key|secret[_-]?key|secret|token|password)"
SHAPED = re.compile(rf"{WORD_START}(?P<value>{'|'.join(_SHAPES)})", re.ASCII)
NAMED = re.compile(rf"(?i:bearer |{_NAMES}{AFTER_A_NAME})(?P<value>(?!key_\d)[\w+/=-]{{12,}})", re.ASCII)
_IN_A_URL = re.compile(r"://[^\s/:@]+:(?P<value>[^\s/@]{6,})@")
# A pattern that starts with plain letters is found many times sooner, so these pick the places to look at.
_HINT = re.compile(
    r"k[-_]|gh[pousr]_|_pat_|glpat|xox|hf_|npm_|pypi-|a[ks]ia|aiza|eyj|-begin|bearer|key|secret|token|passw|://"
)
_NAMES_A_KEY = re.compile(r"(?:api|access|private)[_-]?(?:key|token)s?$|secret|passw|authorization|credential", re.I)
_MAY_NAME_A_KEY = re.compile(r"(?:key|token|auth|cookie)s?$", re.I)  # or something else, as sort_key does
_PLAIN_WORDS = re.compile(r"(?:[A-Za-z][a-z]{1,15}(?![a-z])[_. -]?)+")


def keys_in(text: str) -> Iterator[str]:
    if not _HINT.search(text.lower()):
        return
    for pattern in (SHAPED, NAMED, _IN_A_URL):
        for found in pattern.finditer(text):
            is_a_name = pattern is NAMED and re.fullmatch(r"[a-z_]+|[A-Z_]+", found["value"]) and "_" in found["value"]
            if not is_a_name:  # as in `token = next_token_of`
                yield found["value"]


def masked(text: str) -> str:
    for key in set(keys_in(text)):
        text = text.replace(key, MASK)
    return text


def without_keys(setting: Any, name: str = "") -> Any:
    """A setting as a file may hold it, with each key at any depth hidden."""
    if isinstance(setting, Mapping):
        return {inner: without_keys(value, _ruling(name, inner)) for inner, value in setting.items()}
    if isinstance(setting, list | tuple):
        return [without_keys(item, name) for item in setting]
    for key in _keys_of(setting, name):
        setting = setting.replace(key, HIDDEN)
    return setting


def keys_among(setting: Any, name: str = "") -> list[str]:
    """Those that `without_keys` hides, to take out of what a server or a function says back."""
    if isinstance(setting, Mapping):
        return [key for inner, value in setting.items() for key in keys_among(value, _ruling(name, inner))]
    if isinstance(setting, list | tuple):
        return [key for item in setting for key in keys_among(item, name)]
    return _keys_of(setting, name)


def _ruling(outer: str, inner: object) -> str:
    """All that stands under a name such as `credentials` is secret, whatever it is called itself."""
    return outer if _NAMES_A_KEY.search(outer) else str(inner)


def _keys_of(value: object, name: str) -> list[str]:
    if not isinstance(value, str) or not value:
        return []
    if _NAMES_A_KEY.search(name) or (_MAY_NAME_A_KEY.search(name) and _looks_random(value)):
        return [value, *keys_in(value)]
    return list(filter(_looks_random, keys_in(value)))


def _looks_random(text: str) -> bool:
    return len(text) >= 8 and not _PLAIN_WORDS.fullmatch(text)
