"""The text of the cases that a page shows: questions, answers, and each lost message with why it was dropped."""

import json

import numpy as np

from prunebench.deciding.scores import FULL, Scores
from prunebench.history.text import places_of
from prunebench.store import Case, Json, Loss, Result, StoredProbe, Stretch
from prunebench.store.privacy import shareable
from reports import turns, wording

EXCERPT, LONGEST_ANSWER, LOSSES_IN_BRIEF = 240, 1200, 3
TEXT_BUDGET = 5_000_000  # characters of messages; past it, the longest are cut
LONGEST_MESSAGE, SHORTEST_CUT = 20_000, 24
TIMES = ("never", "once", "twice", "three times", "four times or more")
THIRDS = ("in the first third", "in the middle", "in the last third")


class Cases:
    """It takes a run's stretches in order. A probe is known by its place among all the run's probes."""

    def __init__(self, scores: Scores, wanted: set[int]) -> None:
        self._scores, self._wanted, self._count = scores, wanted, 0
        self._row_of = {cell.label: row for row, cell in enumerate(scores.cells)}
        self._cases: list[dict[int, Json]] = [{} for _ in scores.cells]
        self.stretches: list[Json] = []
        self.probes: dict[int, Json] = {}
        self.chats: dict[int, Json] = {}  # by stretch
        self.turns: list[list[Json | None]] = []  # by stretch and cell
        # For each way to group the probes, the probes in each group.
        self.groups: dict[str, dict[str, list[int]]] = {"Kind": {}, "What it needs stood": {}, "Length": {}}
        self._summarised: dict[int, dict[str, list[int]]] = {}  # by cell, since each has groups of its own

    def add(self, result: Result) -> None:
        stretch, index = result.stretch, len(self.stretches)
        place_of = {probe.id: place for place, probe in enumerate(stretch.probes, self._count)}
        self._count += len(stretch.probes)
        self.stretches.append({"id": stretch.id, "tokens": stretch.tokens})
        series = len(self._row_of) * len(self._scores.conversations)
        self.turns.append([turns.packed(stretch, label, self._scores.prices, series) for label in self._row_of])
        for probe in stretch.probes:
            self._group(probe, place_of[probe.id], stretch.tokens)
        for case in result.cases:
            groups = self._summarised.setdefault(self._row_of[case.cell], {})
            groups.setdefault(TIMES[min(case.times_summarised, len(TIMES) - 1)], []).append(place_of[case.probe])
        if self._wanted.isdisjoint(place_of.values()):
            return
        shown = shareable(result, self._scores.manifest.include_text)  # slow for a long conversation
        self.chats[index] = {"system": shown.stretch.system, "messages": shown.stretch.messages}
        probes = {probe.id: probe for probe in shown.stretch.probes if place_of[probe.id] in self._wanted}
        for id, probe in probes.items():
            self.probes[place_of[id]] = _probe(probe, shown.stretch) | {"stretch": index}
        for case in (case for case in shown.cases if case.probe in probes):
            row, place = self._row_of[case.cell], place_of[case.probe]
            own = _case(case, probes[case.probe], shown.stretch)
            if row == FULL or own != self._cases[FULL].get(place):  # else the page shows the full history's
                self._cases[row][place] = own

    def _group(self, probe: StoredProbe, place: int, tokens: int) -> None:
        stood = THIRDS[min(2, 3 * probe.evidence[0] // probe.position)] if probe.evidence else "nowhere"
        length = f"up to {1000 * 4 ** int(np.ceil(np.log2(max(tokens, 1000) / 1000) / 2)):,} tokens"
        for groups, name in zip(self.groups.values(), (probe.kind.replace("_", " "), stood, length), strict=True):
            groups.setdefault(name, []).append(place)

    def of_cell(self, row: int) -> Json:
        times = self._summarised.get(row, {})
        groups = {"Times summarised": times} if times.keys() - {TIMES[0]} else {}
        return {"cases": self._cases[row] if row < len(self._cases) else {}, "groups": groups}

    def in_brief(self, row: int, place: int) -> Json:
        case, probe = self._cases[row].get(place) or self._cases[FULL][place], self.probes[place]
        lost = [loss for loss in case.get("losses", []) if loss["why"]][:LOSSES_IN_BRIEF]
        messages = [{"message": loss["message"] + 1, "text": "".join(loss["excerpt"])[:120]} for loss in lost]
        said = (
            {"question": probe["question"], "answer": case.get("answer")} if self._scores.manifest.include_text else {}
        )
        return {"lost_messages": messages, **said}


def _probe(probe: StoredProbe, stretch: Stretch) -> Json:
    """A recorded step is shown by the last thing that the user said before it."""
    asked = (message.text for message in reversed(stretch.messages[: probe.position]) if message.role == "user")
    return {
        "id": probe.id,
        "position": probe.position,
        "isStep": probe.question is None,
        "question": _cut(probe.question if probe.question is not None else next(asked, ""), 2 * EXCERPT),
        "expected": [_cut(reference, 2 * EXCERPT) for reference in probe.references],
    }


def _case(case: Case, probe: StoredProbe, stretch: Stretch) -> Json:
    notes = {"Invalid history": case.fault, "The pruner failed": case.error, "Fell back": case.fallback}
    notes["Not scored"] = next((why for why in case.unscored.values() if why != case.error), None)
    losses = [_loss(loss, probe, stretch) for loss in case.losses]
    found = {
        "answer": _cut(case.answer or "", LONGEST_ANSWER),
        "reasons": list(dict.fromkeys(why for name, why in case.reasons.items() if case.scores.get(name, 0) < 1)),
        "notes": [f"{name}: {wording.without_paths(note)}" for name, note in notes.items() if note],
        "losses": losses,
        "decisions": case.decisions if losses else None,
        "added": [_cut(text, LONGEST_ANSWER) for text in case.added] if losses else None,
    }
    return {name: value for name, value in found.items() if value}


def _loss(loss: Loss, probe: StoredProbe, stretch: Stretch) -> Json:
    said = stretch.messages[loss.message].text if loss.message >= 0 else loss.words
    needed = loss.words or next(iter(probe.references), "")
    return {"message": loss.message, "why": loss.why, "excerpt": _excerpt(said, needed)}


def _excerpt(said: str, needed: str) -> list[str]:
    """The text before the needed words, those words as they stand there, and the text after. Of a passage, one line."""
    line = max(needed.split("\n"), key=len).strip()
    folded = "".join(character.casefold()[0] for character in said) if not said.isascii() else said.casefold()
    for spelling in filter(None, (line, json.dumps(line, ensure_ascii=False)[1:-1])):
        start = next(places_of(folded, spelling), said.find(spelling))
        if start >= 0:
            end, before = start + len(spelling), max(0, start - EXCERPT // 2)
            return [("… " if before else "") + said[before:start], said[start:end], _cut(said[end:], EXCERPT // 2)]
    return [_cut(said, EXCERPT), "", ""]


def _cut(text: str, limit: int) -> str:
    return f"{text[:limit]} …" if len(text) > limit + 20 else text


def cut_to_fit(chats: dict[int, Json]) -> dict[int, Json]:
    lengths = np.array([len(message.text) for chat in chats.values() for message in chat["messages"]])
    limit = LONGEST_MESSAGE
    while limit > SHORTEST_CUT and np.minimum(lengths, limit).sum() > TEXT_BUDGET:
        limit = limit * 3 // 4
    return {
        index: {
            "system": _cut(chat["system"], limit),
            "messages": [[name or role, _cut(text, limit)] for role, name, text in chat["messages"]],
        }
        for index, chat in chats.items()
    }
