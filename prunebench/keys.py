"""Keys and tokens in text, told by their shape or by the name before them."""

import re
from collections.abc import Iterator

MASK = "[masked key]"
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
