"""Summaries that are safe to put in a history."""

from prunebench.errors import SpendCapReached, Unscored
from strategies.parts.base import Request

SUMMARY_LABEL = "[Summary of earlier messages] "


def summarise(request: Request, text: str, max_tokens: int) -> str | None:
    """None if the model fails, or if what it writes is empty or no shorter."""
    try:
        summary = request.models.summariser.summarise(text, max_tokens).strip()
    except SpendCapReached:
        raise
    except Unscored:
        return None
    return summary if summary and len(SUMMARY_LABEL + summary) < len(text) else None
