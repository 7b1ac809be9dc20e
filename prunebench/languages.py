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


def speaks_english(conversation: History) -> bool:
    """By what its user says first."""
    said = (message.own_words[:MESSAGE_CHARACTERS] for message in conversation.messages if message.role == "user")
    text = "\n".join(islice(said, SAMPLED_MESSAGES))
    letters = "".join(filter(str.isalpha, text[:MESSAGE_CHARACTERS]))
    is_in_latin_script = 2 * sum(map(str.isascii, letters)) >= len(letters)  # which tells even from a word or two
    return is_in_latin_script and language_of(text) == "en"
