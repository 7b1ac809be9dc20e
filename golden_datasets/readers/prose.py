"""The names and uncommon words that a reply in prose took from its history.

A word that fits the subject would have been written anyway. So a word counts only if the user or a tool brought it in,
or if it is a name that the model made up earlier and goes on using.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from prunebench.errors import require
from prunebench.history import History
from prunebench.history.lookup import holders
from prunebench.history.messages import Message
from prunebench.history.text import mentions, stem, words
from prunebench.languages import language_of

# On the Zipf scale, where 3 is once in a million words and 6 is once in a thousand.
UNCOMMON_WORD, UNCOMMON_NAME, INVENTED_NAME = 3.7, 4.8, 3.0
MOST_WORDS = 12  # of one reply, the rarest
_CODE = re.compile(r"```.*?(?:```|$)|`[^`\n]*`|\S*[\d_/@\\]\S*", re.S)
_WORD = re.compile(r"[^\W\d_]{3,}")
_WITHIN_A_SENTENCE = re.compile(r"[^\W\d_]+,? $")


def words_taken(reply: Sequence[Message], history: History, position: int, at_hand: str) -> list[str]:
    """`at_hand` is the text of the step's own request."""
    if any(message.calls for message in reply):
        return []
    text = _CODE.sub(" ", "\n".join(message.text for message in reply))
    language, asked = language_of(text), set(map(stem, words(at_hand)))
    found = {}
    for word, is_a_name in dict(_candidates(text)).items():
        frequency = _frequency(word.casefold(), language)
        if frequency >= (UNCOMMON_NAME if is_a_name else UNCOMMON_WORD) or stem(word.casefold()) in asked:
            continue
        earlier = holders(history, word, before=position)
        if earlier and _came_from(history.messages[earlier[0]], word, is_a_name, frequency):
            found[word.casefold()] = frequency, word
    return [word for _, word in sorted(found.values())[:MOST_WORDS]]


def _candidates(text: str) -> Iterator[tuple[str, bool]]:
    """Each word, and whether it is a name. The capital that opens a sentence or a heading shows nothing."""
    found = list(_WORD.finditer(text))
    in_lower_case = {match[0] for match in found if match[0].islower()}
    names = {
        match[0]
        for match in found
        if match[0][0].isupper() and _WITHIN_A_SENTENCE.search(text[max(0, match.start() - 30) : match.start()])
    }
    for match in found:
        yield match[0], match[0] in names and match[0].lower() not in in_lower_case


def _came_from(first_holder: Message, word: str, is_a_name: bool, frequency: float) -> bool:
    if not mentions(_CODE.sub(" ", first_holder.text or first_holder.content).casefold(), word):
        return False
    return first_holder.role != "assistant" or (is_a_name and frequency < INVENTED_NAME)


@lru_cache(maxsize=100_000)
def _frequency(word: str, language: str) -> float:
    """Where the words of a language cannot be told or weighed, every word counts as common."""
    library = require("wordfreq", "logs")
    if language in ("zh", "ja", "ko") or language not in library.available_languages():
        return 8.0
    return float(library.zipf_frequency(word, language))
