"""The `plan` style of llm_prompt: its request, and the reading of its reply."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from prunebench.errors import ConfigError
from prunebench.history import History, times
from prunebench.history.messages import Message
from prunebench.models.endpoint import BadReply
from strategies.parts.prompts import read_prompt
from strategies.parts.turn_texts import turn_messages

_PLACEHOLDER = re.compile(r"\[(HISTORY|USER_GOAL|MAX_TURNS|CRITICAL_STATE_FIELDS)\]")


class ScoredTurn(BaseModel):
    turn_index: int
    speaker: str = ""
    relevance_score: float = Field(ge=0, le=1)
    retention_rationale: str = ""
    state_fields_affected: list[str] = []


class Plan(BaseModel):
    scored_turns: list[ScoredTurn]
    keep_turns: list[int] | None = None
    pruned_history: list[Any] | str | None = None
    dropped_summary: str = ""
    pruning_summary: dict[str, Any] = {}


def template(path: str | None) -> str:
    file = Path(path) if path else Path(__file__).parent.with_name("plan_prompt.txt")
    text = read_prompt(file, "llm_prompt")
    if "[HISTORY]" not in text:
        raise ConfigError(f"llm_prompt: prompt={file} has no [HISTORY] placeholder")
    return text


def fill(text: str, history: History, turns: Sequence[int], goal: str, max_turns: int, fields: Sequence[str]) -> str:
    """One pass, so that a placeholder inside a message stays text. JSON keeps a message from posing as a turn."""
    listed = [
        {
            "turn_index": turn,
            "messages": [_shown(message) for message in turn_messages(history, turn)],
        }
        for turn in turns
    ]
    values = {
        "HISTORY": "\n".join(json.dumps(turn, ensure_ascii=False) for turn in listed),
        "USER_GOAL": json.dumps(goal, ensure_ascii=False),
        "MAX_TURNS": str(max_turns),
        "CRITICAL_STATE_FIELDS": json.dumps(list(fields), ensure_ascii=False),
    }
    return _PLACEHOLDER.sub(lambda match: values[match[1]], text)


def _shown(message: Message) -> dict[str, str]:
    date = message.date or (times.spelled(message.time) if message.time else None)
    return {"speaker": message.name or message.role, **({"date": date} if date else {}), "text": message.content}


def turns_to_keep(plan: Plan, history: History, turns: Sequence[int], max_turns: int) -> list[int]:
    """Raises BadReply for a turn that is not in the history. Only indices are taken from the model, never text."""
    if plan.keep_turns is not None:
        keep = plan.keep_turns
    elif plan.pruned_history is not None:
        items = plan.pruned_history.splitlines() if isinstance(plan.pruned_history, str) else plan.pruned_history
        keep = [_turn_of(item, history, turns) for item in items if item]
    else:
        best = sorted(plan.scored_turns, key=lambda turn: (-turn.relevance_score, -turn.turn_index))
        keep = [turn.turn_index for turn in best[:max_turns]]
    if invented := {*keep, *(turn.turn_index for turn in plan.scored_turns)} - {*turns}:
        raise BadReply(f"there is no turn {min(invented)}; turn_index runs from {turns[0]} to {turns[-1]}")
    return sorted(set(keep))


def _turn_of(item: Any, history: History, turns: Sequence[int]) -> int:
    if isinstance(item, int):
        return item
    if isinstance(item, dict) and isinstance(item.get("turn_index"), int):
        return int(item["turn_index"])
    text = _text_of(item)
    for turn in reversed(turns):
        said = [message.content.strip() for message in turn_messages(history, turn)]
        if text.strip() in said or text.partition(":")[2].strip() in filter(None, said):
            return turn
    raise BadReply(f"pruned_history holds text that is in no turn: {text[:60]!r}; copy turns exactly")


def _text_of(item: Any) -> str:
    if not isinstance(item, dict):
        return str(item)
    return next((str(item[key]) for key in ("text", "content", "message") if key in item), "")
