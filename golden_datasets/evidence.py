"""Find the evidence of a question that has a reference answer and no marks."""

from dataclasses import replace

from prunebench.history import History
from prunebench.history.conversations import Probe
from prunebench.history.lookup import holders
from prunebench.history.messages import Message
from prunebench.history.text import terms
from prunebench.scoring.values import identifiers

HELD_SHARE = 0.75  # of the words of a reference that no message spells out
_SAYS_NOTHING_ALONE = {"yes", "no", "true", "false"}


def lacks_evidence(probe: Probe) -> bool:
    return bool(probe.question and probe.references and not probe.evidence)


def with_evidence(probe: Probe, conversation: History) -> Probe:
    """The latest message that holds the answer, since an earlier one may have been corrected."""
    if not lacks_evidence(probe):
        return probe
    found = sorted({index for answer in probe.references for index in _holding(answer, probe, conversation)})
    # A common value, such as "3", also stands in messages about other things.
    asked = set(terms(probe.question or ""))
    on_topic = [index for index in found if _speaks_of(asked, index, conversation)]
    return replace(probe, evidence=tuple((on_topic or found)[-1:]))


def _holding(answer: str, probe: Probe, conversation: History) -> list[int]:
    answer = answer.strip(" .!")
    telling = set(terms(answer)) - set(terms(probe.question or "")) - _SAYS_NOTHING_ALONE
    if not telling:
        return []
    if spelled_out := holders(conversation, answer, before=probe.position):
        return spelled_out
    if ids := _new_ids(answer, probe.question or ""):
        # In "the assistant gives the number A-4100", the rest is no part of the answer.
        with_each_id = [set(holders(conversation, id, before=probe.position)) for id in ids]
        return sorted(set.intersection(*with_each_id))
    return _holding_most_of(telling, conversation.messages[: probe.position])


def _new_ids(answer: str, question: str) -> list[str]:
    return [id for id in identifiers(answer) if not id[0].isdigit() and id not in question]


def _holding_most_of(words: set[str], messages: list[Message]) -> list[int]:
    """Every number among the words must be there."""
    numbers = {word for word in words if any(map(str.isdigit, word))}
    found = []
    for index, message in enumerate(messages):
        held = words.intersection(terms(message.gist))
        if numbers <= held and len(held) >= HELD_SHARE * len(words):
            found.append(index)
    return found


def _speaks_of(asked: set[str], index: int, conversation: History) -> bool:
    """A short reply takes its subject from the message before it."""
    exchange = conversation.messages[max(0, index - 1) : index + 1]
    return any(not asked.isdisjoint(terms(message.gist)) for message in exchange)
