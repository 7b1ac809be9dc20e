"""Whether an answer declines to answer. The patterns cover English and Korean."""

import re

from prunebench.history.text import sentences

_NOT = r"(?:do not|don't|did not|didn't|does not|doesn't|have not|haven't|has not|hasn't)"
_DECLINES = re.compile(
    "|".join(
        [
            r"^\W*(?:unanswerable|unknown|not (?:mentioned|stated|specified|known|sure|enough information)|no idea)\b",
            rf"\bi {_NOT} (?:\w+ )?(?:know|recall|remember|see (?:any|that|it|a)"
            r"|have (?:access|any|that|this|enough|the"
            r"|a record|information|details|specific))\b",
            r"\bi(?: am|'m)? (?:not sure|not able|unable|cannot|can't|can not|could not|couldn't)"
            r"(?: to)?(?: (?:find|tell|say|answer|determine|recall|see|know|provide|access"
            r"|what|which|who|when)\b|\W*$)",
            rf"\b(?:you|we|they) (?:{_NOT}|never) (?:\w+ )?"
            r"(?:mention|tell|told|say|said|share|provide|give|gave|specif)",
            rf"\b(?:conversation|history|text|context|chat|documents?) {_NOT} (?:\w+ )?"
            r"(?:mention|say|contain|include|provide|specify|state)",
            r"\b(?:is|was|are|were)(?: not|n't| never) (?:mentioned|stated|specified|provided|discussed)\b",
            r"\b(?:there is|there's|i have|i see) no (?:\w+ )?(?:information|mention|record|way to know)\b",
            r"\bcannot be (?:determined|answered)\b",
            r"모르겠|모릅니다|알 수 없|정보가 없|확인할 수 없|기록이 없|(?:언급|말씀)[^.]{0,12}(?:없|않)",
        ]
    )
)
_APOLOGY = re.compile(r"^\W*(?:i'm |i am )?(?:so |very )?(?:sorry|apologies|hmm|i apologi[sz]e)\W*$")
_GOES_ON = re.compile(r"\b(?:but|however|though)\b(?!,? (?:if|you|i (?:can|could|would|'d)|please|feel|let|i'm happy))")


def abstains(answer: str) -> bool:
    """Its first sentence declines, and does not go on to answer after all."""
    opening = next((s for s in sentences(answer[:600].lower().replace("’", "'")) if not _APOLOGY.match(s)), "")
    found = _DECLINES.search(opening)
    return bool(found and not _GOES_ON.search(opening, found.end()))
