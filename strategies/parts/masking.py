"""Tool results replaced by a placeholder."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator

from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned, Reason, whole
from strategies.parts.base import Request

# Of the tools whose results must stay. A name may hold *, as in "mcp__jira__*".
ToolNames = Annotated[tuple[str, ...], BeforeValidator(lambda given: (given,) if isinstance(given, str) else given)]


def is_among(tool: str, names: ToolNames) -> bool:
    return any(fnmatchcase(tool.lower(), name.lower()) for name in names)


def masked_forms(request: Request, placeholder: str) -> tuple[np.ndarray, np.ndarray]:
    """Each message with its results masked, and the tokens that this saves."""
    history, tokenizer = request.history, request.models.tokenizer

    def mask(messages: Sequence[Message]) -> np.ndarray:
        return np.array([history.format.mask(m, placeholder) if m.results else m for m in messages])

    def savings(messages: Sequence[Message]) -> np.ndarray:
        pairs = zip(messages, mask(messages), strict=True)
        return np.array(
            [tokenizer.of_message(m) - tokenizer.of_message(masked) if m.results else 0 for m, masked in pairs]
        )

    return history.column(("masked", placeholder), mask), history.column(
        ("saved", placeholder, tokenizer.name), savings
    )


def with_masked(request: Request, indices: np.ndarray, placeholder: str) -> Pruned:
    forms = masked_forms(request, placeholder)[0]
    return whole(request.history).replacing(indices, forms[indices].tolist(), Reason.MASKED)
