"""Detect user messages that set a schema or a standing constraint. The patterns cover English and Korean."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from prunebench.history import History
from prunebench.history.messages import Message
from prunebench.history.text import sentences

SENTENCE_CHARACTERS = 400
# What an assistant is told to do. "Never give up!" and "Always here for you" have none of these verbs.
_ACT = (
    r"(?:reply|respond|answer|write|use|include|add|mention|book|suggest|recommend|send|show|give me|call me|address"
    r"|quote|format|return|output|cite|ask|check|confirm|run|touch|modify|change|edit|delete|remove|commit|push|share"
    r"|schedule|list|put|tell me|translate|convert|round|start|begin|end|sign|reveal|offer|charge|contact|e-?mail"
    r"|text|phone|call|pick|choose|select|order|assume|explain|refer|state|provide|display|print|log|install|merge"
    r"|deploy|store|speak|spell|name|propose|copy|cc|attach|wrap|prefix|indent|prefer|avoid|exclude|remind me|warn)"
)
_LEAD = r"(?:^|[,;:—] ?|\b(?:and|but|so|please|you (?:must|should|can|need to|have to|are to)|make sure (?:to|you)) )"
_REPLIES = r"(?:answers?|repl(?:y|ies)|responses?|outputs?|messages?|summar(?:y|ies))"
_ONGOING = (
    r"(?:from (?:now|here) on|from this point|going forward|henceforth|in (?:the )?future|at all times|by default"
    r"|for the rest of (?:this|the|our) (?:chat|conversation|session|project|thread|task|trip)|until i say"
    r"|(?:whenever|every time|each time|any ?time|when) you|ever again|any ?more|no matter what)"
)
_STANDING = re.compile(
    "|".join(
        [
            rf"{_LEAD}(?:always|never|(?:don't|do not) ever|only ever|only) {_ACT}\b",
            rf"{_ONGOING}.{{0,80}}?(?:, |please |you )(?:(?:only|don't|do not|just) )?(?:{_ACT}|keep|no)\b",
            rf"^{_ONGOING} (?:{_ACT}|keep|no|don't|do not)\b",
            rf"^(?:please )?(?:don't |do not |stop )?(?:{_ACT}|keep)\w*\b.{{0,80}}{_ONGOING}",
            rf"\b(?:all|every|each|your) (?:of your |your )?{_REPLIES} (?:must|should|has to|have to|needs? to)\b",
            rf"\b(?:keep|limit|format|start|end|write) (?:all |every |each )?(?:of )?(?:your |the )?{_REPLIES} \w+",
            r"^(?:please )?(?:reply|respond|answer|output) (?:\w+ )?(?:only|exclusively|strictly|in|as|with) .{0,30}"
            r"(?:only|json|yaml|xml|markdown|bullet)",
            r"\b(?:standing (?:rule|instruction|order)|(?:ground|house|hard|firm|strict) rules?|one rule)\b.{0,40}[:,]",
            r"\b(?:under no circumstances|you (?:must not|must never|may not|are not allowed to)|must never)\b",
            r"\b(?:i am|i'm) (?:\w+ )?allergic to\b.*\b(?:so|never|don't|avoid)\b",
            r"(?:항상|앞으로|절대|반드시|이제부터|지금부터).{0,60}(?:주세요|마세요|하세요|해 ?줘|지 ?마)",
        ]
    )
)
_SCHEMA = re.compile(
    r'"\$schema"|"type"\s*:\s*"object"|\bcreate table\b|\binterface \w+ \{|\(basemodel\):'
    r"|\b(?:schema|this (?:format|structure|shape|template))\b[^{]{0,80}\{"
)


def is_constraint(text: str) -> bool:
    return bool(_SCHEMA.search(_folded(text))) or any(map(_is_standing, sentences(_folded(text))))


@lru_cache(maxsize=1000)
def wording(text: str) -> str:
    """The sentences of a message that set its constraint, or the start of one that gives a schema."""
    return " ".join(filter(_is_standing, sentences(_folded(text)))) or text[:SENTENCE_CHARACTERS]


def _is_standing(sentence: str) -> bool:
    return bool(_STANDING.search(sentence[:SENTENCE_CHARACTERS]))


def _folded(text: str) -> str:
    return text.lower().replace("’", "'")


def detected(history: History) -> np.ndarray:
    """Only users set constraints: a tool result that says "always" must not be able to pin itself."""
    return history.column(_detect)


def _detect(messages: Sequence[Message]) -> np.ndarray:
    return np.array([m.role in ("user", "tool") and is_constraint(m.text) for m in messages], dtype=bool)


def within(found: np.ndarray, sizes: np.ndarray, max_tokens: int) -> np.ndarray:
    """As many as take half of the budget, the shortest first. A long chat about code has a schema in every paste."""
    order = np.flatnonzero(found)[np.argsort(sizes[found], kind="stable")]
    kept = np.zeros(len(found), dtype=bool)
    kept[order[np.cumsum(sizes[order]) <= max_tokens / 2]] = True
    return kept
