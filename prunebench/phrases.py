"""Small pieces of English that messages share."""

from collections.abc import Iterable


def counted(count: float, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith(("ly", "ry")) else f"{noun}s"
    return f"{count:,.0f} {noun if count == 1 else plural}"


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
