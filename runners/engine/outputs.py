"""One request under one cell."""

import time
from typing import NamedTuple

import numpy as np

from prunebench.billing.sizes import Sizes
from prunebench.errors import BudgetError, OverBudget
from prunebench.formats.validity import Fault, blame
from prunebench.history.pruned import Pruned
from prunebench.models.usage import Usage, metered
from strategies import Request, Strategy
from strategies.controls import Oracle
from strategies.serving.rules import serve


class Output(NamedTuple):
    pruned: Pruned
    ends: np.ndarray  # the prompt's size in the provider's tokens, before the first message and after each
    faults: tuple[list[Fault], list[Fault]]
    seconds: float  # apart from its model calls
    calls: list[Usage]


def output_of(strategy: Strategy, request: Request, position: int, sizes: Sizes, needed: list[int]) -> Output:
    """Only the oracle is told the `needed` messages."""
    try:
        with metered() as meter:
            began = time.perf_counter()
            pruned = serve(strategy.knowing(needed) if isinstance(strategy, Oracle) else strategy, request)
            seconds = time.perf_counter() - began - meter.waited
    except BudgetError as error:
        raise OverBudget(error) from None
    each = sizes.of(pruned, request.models.tokenizer.of_messages(pruned.output), position)
    return Output(pruned, sizes.envelope + np.append(0, np.cumsum(each)), blame(pruned), seconds, meter.calls)
