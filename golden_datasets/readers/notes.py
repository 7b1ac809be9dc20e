"""What a pass over the data repaired, left out or did not know. Nothing is passed over in silence."""

from collections import Counter

UNKNOWN_SHOWN = 20
NO_LOG = "files that hold no conversation were skipped"


class LeftOut(Exception):
    """A sound record that holds nothing to replay. Its text becomes a note."""


class Notes:
    def __init__(self) -> None:
        self.unknown: Counter[str] = Counter()  # kinds of record, and usage fields
        self._counts: Counter[str] = Counter()
        self._first_place: dict[str, str] = {}

    def add(self, note: str, where: object = None) -> None:
        self._counts[note] += 1
        if where:
            self._first_place.setdefault(note, f", the first at {where}")

    def lines(self) -> list[str]:
        found = [f"{note}{self._first_place.get(note, '')} ({count})" for note, count in self._counts.items()]
        if self.unknown:
            named = [f"{name[:80]} ({count})" for name, count in self.unknown.most_common(UNKNOWN_SHOWN)]
            if len(self.unknown) > UNKNOWN_SHOWN:
                named.append(f"{len(self.unknown) - UNKNOWN_SHOWN} more")
            found.append(f"passed over, as not known: {', '.join(named)}")
        return found
