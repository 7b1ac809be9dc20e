"""LongMemEval: one question over many dated sessions."""

import re
from typing import Any

from prunebench.formats import read_history
from prunebench.history.conversations import Conversation, Probe, each_needed


def matches(record: dict[str, Any]) -> bool:
    return "haystack_sessions" in record


def read(record: dict[str, Any], id: str) -> Conversation:
    entries = []
    sessions = zip(record["haystack_dates"], record["haystack_sessions"], strict=True)
    for date, session in sorted(sessions, key=lambda dated: dated[0]):  # as its own run_generation.py does
        dated = {"session_date": date, "timestamp": re.sub(r"\(\w+\)", "", date)}
        entries += [{**turn, **dated} for turn in session]
    facts = each_needed(index for index, entry in enumerate(entries) if entry.pop("has_answer", False))
    today = f"(Today is {record['question_date']}.) " if record.get("question_date") else ""
    question = today + record["question"]
    if str(record["question_id"]).endswith("_abs"):
        probe = Probe("q1", len(entries), question, answerable=False, kind="unanswerable")
    else:
        kind = record.get("question_type", "question")
        probe = Probe("q1", len(entries), question, references=(str(record["answer"]),), facts=facts, kind=kind)
    return Conversation(id, read_history(entries, "openai"), [probe])
