"""Keep the head and the tail of a text that is too long."""

import numpy as np

from prunebench.errors import BudgetError
from prunebench.history.pruned import Pruned, Reason, whole
from strategies.parts.base import Request

SHORTEST = 100  # characters of a result that always stay


def head_and_tail(text: str, characters: int) -> str:
    if len(text) <= characters + 50:
        return text
    head, tail = text[: characters - characters // 3], text[len(text) - characters // 3 :]
    return f"{head}\n[… {len(text) - characters:,} characters clipped …]\n{tail}"


def clip_running_step(request: Request, overflow: BudgetError) -> Pruned:
    """The whole history, with the running step's results cut to half of the room that they could have.

    The other half is left for the earlier history. Raises the overflow again where they are not its cause.
    """
    history, tokenizer = request.history, request.models.tokenizer
    running = np.flatnonzero(
        history.units_with(history.current & history.has("tool"))[history.unit_of] & history.has("tool")
    )
    messages = [history.messages[index] for index in running]
    room = overflow.budget - overflow.required + sum(map(tokenizer.of_message, messages))
    if not messages or room <= 0:
        raise overflow
    characters = room * 4
    while True:
        clipped = [
            history.format.replace_results(m, [head_and_tail(r.text, characters) for r in m.results]) for m in messages
        ]
        if sum(map(tokenizer.of_message, clipped)) <= room // 2 or characters == SHORTEST:
            return whole(history).replacing(running, clipped, Reason.EDITED)
        characters = max(SHORTEST, characters * 3 // 4)
