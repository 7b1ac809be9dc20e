"""LoCoMo (Snap Research): long conversations between two people, with questions and their evidence."""

import re
from collections.abc import Iterator
from typing import Any

from prunebench.formats import read_history
from prunebench.history.conversations import Conversation, Probe, each_needed

KINDS = {1: "multi_hop", 2: "temporal", 3: "open_domain", 4: "single_hop", 5: "unanswerable"}


def matches(record: dict[str, Any]) -> bool:
    return isinstance(record.get("conversation"), dict) and "speaker_a" in record["conversation"]


def read(record: dict[str, Any], id: str) -> Conversation:
    entries: list[dict[str, Any]] = []
    index_of = {}
    for turn, date in _turns(record["conversation"]):
        role = "user" if not entries or turn["speaker"] == entries[0]["name"] else "assistant"
        photo = f" [shares {turn['blip_caption']}]" if turn.get("blip_caption") else ""
        index_of[turn["dia_id"]] = len(entries)
        said = {"role": role, "name": turn["speaker"], "content": turn["text"] + photo}
        entries.append({**said, "session_date": date, "timestamp": date})
    conversation = Conversation(id, read_history(entries, "openai"))
    for number, item in enumerate(record.get("qa", []), 1):
        evidence = _evidence(item, index_of, conversation.notes)
        conversation.probes.append(_probe(item, f"q{number}", len(entries), evidence))
    return conversation


def _turns(sessions: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str | None]]:
    """Each with the date of its session."""
    numbers = sorted(int(key.removeprefix("session_")) for key in sessions if re.fullmatch(r"session_\d+", key))
    for number in numbers:
        for turn in sessions[f"session_{number}"]:
            yield turn, sessions.get(f"session_{number}_date_time")


def _evidence(item: dict[str, Any], index_of: dict[str, int], notes: list[str]) -> tuple[int, ...]:
    if item.get("answer") is None:  # it cites the message that it was twisted from, which answers nothing
        return ()
    evidence: set[int] = set()
    for cited in item.get("evidence", []):
        ids = [f"D{int(session)}:{int(turn)}" for session, turn in re.findall(r"D:?(\d+):(\d+)", cited)]
        known = [id for id in ids if id in index_of]
        evidence.update(index_of[id] for id in known)
        if not ids or known != ids:
            notes.append("evidence ids that name no message were left out")
        elif ids != [cited]:
            notes.append("misspelt evidence ids were repaired")
    return tuple(sorted(evidence))


def _probe(item: dict[str, Any], id: str, position: int, evidence: tuple[int, ...]) -> Probe:
    answerable, answer = item.get("answer") is not None, str(item.get("answer"))
    kind = KINDS.get(item.get("category", 0), "question")
    # Its own scorer, task_eval/evaluation.py, cuts an open question's answer before the reason for it.
    reference = answer.partition(";")[0].rstrip() if kind == "open_domain" else answer
    return Probe(
        id,
        position,
        item["question"],
        references=(reference,) if answerable else (),
        explanation=answer[len(reference) :],
        facts=each_needed(evidence),
        answerable=answerable,
        kind="false_premise" if answerable and kind == "unanswerable" else kind,
    )
