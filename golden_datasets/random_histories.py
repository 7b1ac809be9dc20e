"""Valid histories in the three provider formats, drawn at random from the shapes that break pruners."""

import json
import random
from typing import Any

PROVIDERS = ("openai", "anthropic", "responses")
_WORDS = ("order", "flight", "refund", "seat", "build", "test", "cache", "invoice", "train", "hotel", "price", "file")
Entry = dict[str, Any]


def random_history(seed: int | str, provider: str, scale: int = 200) -> Any:
    """A request, which ends on a user message or a tool result. Long texts have about `scale` tokens."""
    draw = random.Random(f"{seed} {provider}")

    def text() -> str:
        length = draw.randint(1, scale) if draw.random() < 0.25 else draw.randint(1, 12)
        return " ".join(draw.choices(_WORDS, k=length))

    system = text() if draw.random() < 0.7 else None
    entries: list[Entry] = [{"role": "system", "content": system}] if system and provider != "anthropic" else []
    for turns_left in reversed(range(draw.randint(1, 7))):
        entries.append({"role": "user", "content": text(), **({"protected": True} if draw.random() < 0.05 else {})})
        for _ in range(draw.choice([0, 0, 1, 1, 2, 3])):
            ids = draw.sample(range(6), draw.choice([1, 1, 1, 2, 3]))  # so few that they repeat, as in real logs
            calls = [(f"call_{id}", {"query": text()}, text()) for id in ids]
            entries += _TOOL_ROUNDS[provider](calls, text() if draw.random() < 0.4 else None)
        if turns_left:
            entries.append({"role": "assistant", "content": text()})
            if provider != "anthropic" and draw.random() < 0.05:
                entries.append({"role": "developer", "content": text()})
    if provider == "anthropic":
        return {"model": "any", "max_tokens": 1024, "system": system or "Be brief.", "messages": entries}
    return {"model": "any", "input": entries} if provider == "responses" else entries


Calls = list[tuple[str, Entry, str]]


def _openai(calls: Calls, aside: str | None) -> list[Entry]:
    made = [
        {"id": id, "type": "function", "function": {"name": "search", "arguments": json.dumps(a)}} for id, a, _ in calls
    ]
    results = [{"role": "tool", "tool_call_id": id, "content": result} for id, _, result in reversed(calls)]
    return [{"role": "assistant", "content": aside, "tool_calls": made}, *results]


def _anthropic(calls: Calls, aside: str | None) -> list[Entry]:
    thinking = [{"type": "thinking", "thinking": aside, "signature": "c2lnbmVk"}] if aside else []
    made = [{"type": "tool_use", "id": id, "name": "search", "input": arguments} for id, arguments, _ in calls]
    results = [{"type": "tool_result", "tool_use_id": id, "content": result} for id, _, result in calls]
    return [{"role": "assistant", "content": [*thinking, *made]}, {"role": "user", "content": results}]


def _responses(calls: Calls, aside: str | None) -> list[Entry]:
    reasoning: list[Entry] = (
        [{"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": aside}]}] if aside else []
    )
    made = [
        {"type": "function_call", "call_id": id, "name": "search", "arguments": json.dumps(a)} for id, a, _ in calls
    ]
    return [*reasoning, *made, *({"type": "function_call_output", "call_id": id, "output": r} for id, _, r in calls)]


_TOOL_ROUNDS = {"openai": _openai, "anthropic": _anthropic, "responses": _responses}
