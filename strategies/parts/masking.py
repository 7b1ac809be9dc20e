"""Tool results replaced by a placeholder."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator

from prunebench.formats.base import Format
from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned, Reason, whole
from prunebench.history.tokens import Tokenizer
from strategies.parts.base import Request

# Of the tools whose results must stay. A name may hold *, as in "mcp__jira__*".
ToolNames = Annotated[tuple[str, ...], BeforeValidator(lambda given: (given,) if isinstance(given, str) else given)]


def is_among(tool: str, names: ToolNames) -> bool:
    return any(fnmatchcase(tool.lower(), name.lower()) for name in names)


def masked_forms(request: Request, placeholder: str) -> tuple[np.ndarray, np.ndarray]:
    """Each message with its results masked, and the tokens that this saves."""
    history, tokenizer = request.history, request.models.tokenizer
    forms = history.column(_masked, history.format, placeholder)
    return forms, history.column(_savings, history.format, placeholder, tokenizer)


def _masked(messages: Sequence[Message], format: Format, placeholder: str) -> np.ndarray:
    return np.array([format.mask(m, placeholder) if m.results else m for m in messages])


def _savings(messages: Sequence[Message], format: Format, placeholder: str, tokenizer: Tokenizer) -> np.ndarray:
    pairs = zip(messages, _masked(messages, format, placeholder), strict=True)
    return np.array([tokenizer.of_message(m) - tokenizer.of_message(masked) if m.results else 0 for m, masked in pairs])


def with_masked(request: Request, indices: np.ndarray, placeholder: str) -> Pruned:
    forms = masked_forms(request, placeholder)[0]
    return whole(request.history).replacing(indices, forms[indices].tolist(), Reason.MASKED)
