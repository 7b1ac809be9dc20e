"""One case as the page shows it, down to the cause of each thing that it lost."""

from prunebench.history.pruned import Reason
from prunebench.store import Case, Json, Result, unpack
from reports import wording

EXCERPT, CAUSES_SHOWN = 160, 5


def cut(text: str | None, limit: int) -> str | None:
    return f"{text[:limit]} … [+{len(text) - limit:,}]" if text and len(text) > limit + 20 else text


def case_of(case: Case, result: Result, include_text: bool) -> Json:
    probes = {probe["id"]: probe for probe in result.conversation["probes"]}
    probe, full = (
        probes[case.probe],
        next(each for each in result.cases if each.probe == case.probe and each.cell == "full"),
    )

    def reason(text: str) -> str:
        return wording.without_paths(text if include_text else wording.without_text(text))

    def arm(of: Case) -> Json:
        text = {"answer": cut(of.answer, 2000), "reasons": of.reasons} if include_text else {}
        return {"scores": of.scores, "unscored": {name: reason(why) for name, why in of.unscored.items()}, **text}

    notes = {"Invalid history": case.fault, "The pruner failed": case.error, "Fell back": case.fallback}
    text = {
        "question": cut(probe["question"], 2000),
        "references": [cut(reference, 600) for reference in probe["references"]],
        "state": probe["state"][:30],
        "added": case.added,
    }
    return {
        **{key: probe[key] for key in ("id", "kind", "position", "evidence")},
        **{"asked": probe["question"] is not None, "pruned": arm(case), "full": arm(full)},
        "notes": [f"{name}: {reason(note)}" for name, note in notes.items() if note],
        "causes": [
            _cause(value, index, case, result, probes, include_text) for value, index in case.lost[:CAUSES_SHOWN]
        ],
        **{"decisions": case.decisions, "messageScores": case.message_scores},
        **(text if include_text else {}),
    }


def _cause(value: str, index: int, case: Case, result: Result, probes: dict[str, Json], include_text: bool) -> Json:
    """The message that held the value, and the first of the unbroken run of steps at which it was gone."""
    position = probes[case.probe]["position"]
    earlier = [
        c
        for c in result.cases
        if c.cell == case.cell and c.decisions and index < probes[c.probe]["position"] <= position
    ]
    since = case
    for each in sorted(earlier, key=lambda c: -probes[c.probe]["position"]):
        if Reason(unpack(each.decisions or "", "u1")[index]).action == "kept":
            break
        since = each
    said = result.conversation["messages"][index][2]
    at = max(0, said.casefold().find(value.casefold()))
    text = (
        {"value": cut(value, EXCERPT), "excerpt": said[max(0, at - EXCERPT // 2) : at + EXCERPT]}
        if include_text
        else {}
    )
    why = int(unpack(since.decisions or "", "u1")[index])
    return {"message": index, "since": probes[since.probe]["position"], "why": why, **text}
