"""The exact values that a score looks for. No pruner uses this, so that none is graded by its own rule."""

import re

_RUN = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9_./:@-]*[A-Za-z0-9])?")
_IDENTIFYING = re.compile(r"[0-9_@]|/.*\.")


def identifiers(text: str) -> list[str]:
    """Ids, paths, addresses, dates and amounts, in order: the values that a model cannot guess."""
    return list(dict.fromkeys(run for run in _RUN.findall(text) if 3 <= len(run) <= 120 and _IDENTIFYING.search(run)))
