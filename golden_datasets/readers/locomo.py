"""LoCoMo (Snap Research): long conversations between two people, with questions and their evidence."""

import re
from typing import Any

from prunebench.formats import read_history
from prunebench.history.conversations import Conversation, Probe

KINDS = {1: "multi_hop", 2: "temporal", 3: "open_domain", 4: "single_hop", 5: "unanswerable"}


def matches(record: dict[str, Any]) -> bool:
    return isinstance(record.get("conversation"), dict) and "speaker_a" in record["conversation"]


def read(record: dict[str, Any], id: str) -> Conversation:
    sessions = record["conversation"]
    numbers = sorted(int(found[1]) for key in sessions if (found := re.fullmatch(r"session_(\d+)", key)))
    entries: list[dict[str, Any]] = []
    index_of = {}
    for number in numbers:
        date = sessions.get(f"session_{number}_date_time")
        for turn in sessions[f"session_{number}"]:
            role = "user" if not entries or turn["speaker"] == entries[0]["name"] else "assistant"
            photo = f" [shares {turn['blip_caption']}]" if turn.get("blip_caption") else ""
            index_of[turn["dia_id"]] = len(entries)
            said = {"role": role, "name": turn["speaker"], "content": turn["text"] + photo}
            entries.append({**said, "session_date": date, "timestamp": date})
    conversation = Conversation(id, read_history(entries, "openai"))
    for number, item in enumerate(record.get("qa", []), 1):
        answerable = item.get("answer") is not None
        evidence = []
        # An unanswerable question cites the message it was twisted from, which is no evidence for an answer.
        for cited in item.get("evidence", []) if answerable else []:
            ids = [f"D{int(session)}:{int(turn)}" for session, turn in re.findall(r"D:?(\d+):(\d+)", cited)]
            evidence += [index_of[id] for id in ids if id in index_of]
            if not ids or any(id not in index_of for id in ids):
                conversation.notes.append("evidence ids that name no message were left out")
            elif ids != [cited]:
                conversation.notes.append("misspelt evidence ids were repaired")
        kind = KINDS.get(item.get("category"), "question")
        answer = str(item.get("answer"))
        # Its own scorer, task_eval/evaluation.py, cuts an open question's answer before the reason for it.
        reference = answer.partition(";")[0].rstrip() if kind == "open_domain" else answer
        conversation.probes.append(
            Probe(
                f"q{number}",
                len(entries),
                item["question"],
                references=(reference,) if answerable else (),
                explanation=answer[len(reference) :],
                evidence=tuple(sorted(set(evidence))),
                answerable=answerable,
                kind="false_premise" if answerable and kind == "unanswerable" else kind,
            )
        )
    return conversation
