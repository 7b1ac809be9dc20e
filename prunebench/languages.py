"""Whether a text is in English, which is all that the default local models read."""

import re
from functools import lru_cache
from itertools import islice

from prunebench.errors import require
from prunebench.history import History

SAMPLED_MESSAGES, MESSAGE_CHARACTERS = 12, 300
# In log-odds. A few words of English, or a page of code, often look a little more like some other language.
MARGIN, MARGIN_A_CHARACTER = 12, 0.15
_NO_WORD = re.compile(r"\S*[\d_/@{}=]\S*")  # ids, paths and code are in no language


@lru_cache(maxsize=10_000)
def language_of(text: str) -> str:
    """Its ISO 639-1 code. In doubt, it is English."""
    prose = _NO_WORD.sub("", text[: SAMPLED_MESSAGES * MESSAGE_CHARACTERS])
    ranked = require("py3langid", "logs").rank(prose.encode(errors="ignore").decode())
    is_close = ranked[0][1] - dict(ranked)["en"] < max(MARGIN, MARGIN_A_CHARACTER * len(prose))
    return "en" if is_close else str(ranked[0][0])


def is_in_latin_script(text: str) -> bool:
    letters = "".join(filter(str.isalpha, text[:MESSAGE_CHARACTERS]))
    return 2 * sum(map(str.isascii, letters)) >= len(letters)


def is_english(text: str) -> bool:
    """A word or two is too little to tell a language by, but their script may tell."""
    return is_in_latin_script(text) and language_of(text) == "en"


def speaks_english(conversation: History) -> bool:
    """By what its user says first."""
    said = (message.own_words[:MESSAGE_CHARACTERS] for message in conversation.messages if message.role == "user")
    return is_english("\n".join(islice(said, SAMPLED_MESSAGES)))
