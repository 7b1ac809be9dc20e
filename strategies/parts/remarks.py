"""What a user later said on the subject of a standing rule. It goes with the rule, which it may change or withdraw."""

import heapq

import numpy as np

from strategies.parts import constraints
from strategies.parts.base import Request
from strategies.parts.selection import best_first

SAME_SUBJECT_COSINE = 0.2
CLOSEST = 5  # a remark counts if it was among this many closest to the rule when it was made
FURTHER_SHARE = 0.05  # of the budget, for the remarks after each rule's closest
LONGEST_REMARK = 300  # tokens. A longer message is mostly something else, such as pasted code
# A withdrawal may name no subject, and is then close to this sentence. So is much else, hence the discount.
ANY_WITHDRAWAL, ITS_DISCOUNT = "Forget the instruction that I gave you earlier.", 0.2


def remarks_on(request: Request, rules: np.ndarray, max_tokens: float, tool_characters: int) -> np.ndarray:
    """The indices of the messages that have first claim on the room, the closest first.

    `rules` is a mask. `tool_characters` is the caller's own for `Request.cosines`, so that nothing is embedded twice.
    """
    sizes = request.models.tokenizer.of_messages(request.history)
    closeness, chosen = np.zeros(len(sizes)), np.zeros(len(sizes), dtype=bool)
    for rule in np.flatnonzero(rules).tolist():
        to_this_rule = request.derived(_closeness, rule, tool_characters)
        chosen[best_first(to_this_rule, to_this_rule > 0)[:1]] = True
        closeness = np.maximum(closeness, to_this_rule)
    further = best_first(closeness, (closeness > 0) & ~chosen & ~rules)
    chosen[further[np.cumsum(sizes[further]) <= max_tokens * FURTHER_SHARE]] = True
    return best_first(closeness, chosen)


def _closeness(request: Request, rule: int, tool_characters: int) -> np.ndarray:
    """For each later message of the user's on the rule's subject, how close it is. For the rest, 0.

    No later message changes whether one counts, so a cached prefix that holds the remarks only grows.
    """
    history, embedder = request.history, request.models.embedder
    is_short = request.models.tokenizer.of_messages(history) <= LONGEST_REMARK
    candidates = history.has("user") & history.has("asks") & is_short & (np.arange(len(history)) > rule)
    remarks = np.zeros(len(history))
    if not candidates.any():
        return remarks
    vectors = embedder.of_messages(history, tool_characters)
    to_the_rule = embedder.cosines(vectors, constraints.wording(history.messages[rule].text))
    closeness = np.maximum(to_the_rule, embedder.cosines(vectors, ANY_WITHDRAWAL) - ITS_DISCOUNT)
    closest_so_far = [SAME_SUBJECT_COSINE] * CLOSEST
    for index in np.flatnonzero(candidates & (closeness > SAME_SUBJECT_COSINE)).tolist():
        if closeness[index] > closest_so_far[0]:
            heapq.heapreplace(closest_so_far, closeness[index])
            remarks[index] = closeness[index]
    return remarks
