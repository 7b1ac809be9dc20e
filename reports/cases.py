"""One case as the page shows it, down to the cause of each thing that it lost."""

import json
from functools import cached_property

from prunebench.history.pruned import Reason
from prunebench.history.text import places_of
from prunebench.store import Case, Json, Result, StoredProbe, unpack
from reports import wording

EXCERPT, CAUSES_SHOWN, VALUES_SHOWN = 160, 5, 30


def cut(text: str | None, limit: int) -> str | None:
    return f"{text[:limit]} … [+{len(text) - limit:,}]" if text and len(text) > limit + 20 else text


def excerpt(said: str, needed: str) -> list[str] | None:
    """The text before the needed value, the value as it stands there, and the text after. Of a passage, one line."""
    line = max(needed.split("\n"), key=len).strip()
    folded = "".join(character.casefold()[0] for character in said) if not said.isascii() else said.casefold()
    for spelling in filter(None, (line, json.dumps(line, ensure_ascii=False)[1:-1])):
        start = next(places_of(folded, spelling), said.find(spelling))
        if start >= 0:
            end = start + len(spelling)
            return [said[max(0, start - EXCERPT // 2) : start], said[start:end][:EXCERPT], said[end : end + EXCERPT]]
    return None


def lost_messages(case: Case, probe: StoredProbe) -> list[int]:
    """Those that the probe needs, and that the pruner dropped or rewrote."""
    if probe.question is None:
        return sorted({index for _, index in [(each.words, each.message) for each in case.losses]})
    return [index for index in probe.evidence if case.decisions and _reason(case, index).action != "kept"]


class Cases:
    """Those of one stretch. Its text is already masked or left out."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self._probes = {probe.id: probe for probe in result.stretch.probes}
        self._full = {case.probe: case for case in result.cases if case.cell == "full"}

    def shown(self, case: Case) -> Json:
        probe = self._probes[case.probe]
        notes = {"Invalid history": case.fault, "The pruner failed": case.error, "Fell back": case.fallback}
        if case.cut_request:
            notes["Cut"] = "it loses words of the user's current request"
        return {
            "id": probe.id,
            "kind": probe.kind,
            "position": probe.position,
            "evidence": probe.evidence,
            "asked": probe.question is not None,
            "question": cut(probe.question, 2000),
            "references": [cut(reference, 600) for reference in probe.references],
            "state": probe.state[:VALUES_SHOWN],
            "pruned": _arm(case),
            "full": _arm(self._full[case.probe]),
            "notes": [f"{name}: {wording.without_paths(note)}" for name, note in notes.items() if note],
            "causes": [
                self._cause(case, value, index)
                for value, index in [(each.words, each.message) for each in case.losses][:CAUSES_SHOWN]
            ],
            "decisions": case.decisions,
            "added": case.added,
        }

    @cached_property
    def _latest_first(self) -> list[Case]:
        return sorted(self._result.cases, key=lambda case: -self._probes[case.probe].position)

    def _cause(self, case: Case, value: str, index: int) -> Json:
        """The message that held the value, and the first of the unbroken run of steps at which it was gone."""
        position, since = self._probes[case.probe].position, case
        for each in self._latest_first:
            if each.cell == case.cell and each.decisions and index < self._probes[each.probe].position <= position:
                if _reason(each, index).action == "kept":
                    break
                since = each
        return {
            "message": index,
            "since": self._probes[since.probe].position,
            "why": int(_reason(since, index)),
            "value": cut(value, EXCERPT),
            "excerpt": excerpt(self._result.stretch.messages[index].text, value),
        }


def _reason(case: Case, index: int) -> Reason:
    return Reason(unpack(case.decisions or "", "u1")[index])


def _arm(case: Case) -> Json:
    unscored = {name: wording.without_paths(why) for name, why in case.unscored.items()}
    return {"scores": case.scores, "unscored": unscored, "answer": cut(case.answer, 2000), "reasons": case.reasons}
