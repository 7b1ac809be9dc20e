"""How well a history supports a claim."""

import heapq
import itertools
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from prunebench.history.text import passages, sentences, words
from prunebench.models.cross_encoder import CrossEncoder
from prunebench.scoring.judges import Answered, Score
from prunebench.scoring.judges.features import Features, columns, log_odds, probability, share, term_set

# Log-odds that people accept a claim. `python -m benchmarks.fit_judge` fits them.
WEIGHTS = {
    "bias": -1.17,
    "terms_in_history": 2.7,
    "pairs_in_passages": 0.68,
    "personal": -1.19,
    "entailed": 0.05,
}
PASSAGE_CHARACTERS, PASSAGES_READ = 450, 2
DOUBT = 0.6
# An opinion or a memory of the speaker's own. "I have booked it" is neither.
_PERSONAL = re.compile(
    r"\b(?:my|me too|i(?: am|'m) (?:a|an|not)|i(?:'ve| have) (?:a|an|never|been|heard|seen|always)"
    r"|i (?:\w+ly |also |just )?(?:love|like|hate|enjoy|prefer|think|believe|guess|bet|wish|used to"
    r"|was|went|had|heard|know|never|always|do|don't))\b",
    re.I,
)
_FIRST_PERSON = {"you are": "I am", "you're": "I'm", "your": "my", "you": "I"}


def features(entailment: CrossEncoder, claims: Sequence[Answered]) -> Features:
    premises, rows = [], []
    for claim in claims:
        wanted, pieces = term_set(claim.answer), _context_passages(claim.exam.context)
        best = heapq.nlargest(PASSAGES_READ, range(len(pieces)), key=lambda i: len(wanted & term_set(pieces[i])))
        premises.append(" ".join(pieces[index] for index in sorted(best)))
        anywhere = frozenset().union(*(wanted & term_set(piece) for piece in pieces))
        rows.append(
            {
                "terms_in_history": share(wanted, anywhere),
                "pairs_in_passages": share(_pairs(claim.answer), _pairs(premises[-1])),
                "new_number": any(term.lstrip("-")[0].isdigit() and len(term) > 1 for term in wanted - anywhere),
                "personal": bool(_PERSONAL.search(claim.answer)),
            }
        )
    pairs = [
        (premise, _in_their_words(claim.answer[:600], premise)) for premise, claim in zip(premises, claims, strict=True)
    ]
    return columns(rows) | {
        "entailed": log_odds(entailment.probabilities(pairs, "entailment")),
        "contradicted": entailment.probabilities(pairs, "contradiction"),
    }


def _in_their_words(claim: str, premise: str) -> str:
    """The user said "my train" and the answer says "your train", which the entailment model calls a contradiction."""
    if "user: " not in premise:
        return claim
    return re.sub(
        r"\b(?:you are|you're|your|you)\b", lambda found: _FIRST_PERSON[found[0].lower()], claim, flags=re.I | re.A
    )


def chances(measured: Features) -> np.ndarray:
    """Invented numbers and contradictions are rare in labelled sets, but they are what a lost message causes."""
    doubts = (1 - DOUBT * measured["new_number"]) * (1 - DOUBT * measured["contradicted"] ** 2)
    return np.asarray(probability(WEIGHTS, measured) * doubts)


def claims_of(answer: str) -> list[str]:
    """A question claims nothing."""
    return [sentence for sentence in sentences(answer) if len(term_set(sentence)) > 1 and not sentence.endswith("?")]


def of_phrase(answered: Answered) -> Score:
    """The share of a phrase that one message holds. Yes and no rest on the question's words."""
    exam = answered.exam
    wanted = term_set(answered.answer) - {"yes", "no"} or term_set(exam.question)
    found = max((share(wanted, term_set(text)) for text in exam.evidence or _context_passages(exam.context)), default=0)
    where = "one of the messages that hold the answer" if exam.evidence else "one message"
    return Score(found, f"{found:.0%} of its words stand in {where}")


def _context_passages(context: Sequence[str]) -> list[str]:
    return [piece for line in context for piece in _passages(line)]


@lru_cache(maxsize=20_000)
def _passages(line: str) -> list[str]:
    return passages(line, PASSAGE_CHARACTERS)


def _pairs(text: str) -> frozenset[str]:
    found = words(text)
    return frozenset(map(" ".join, itertools.pairwise(found)))
