"""Large logs for measuring speed. No two messages are alike, so no cache can help."""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from golden_datasets import load

Json = dict[str, Any]


def tool_loop(steps: int, seed: int = 0, lines: int = 30) -> list[Json]:
    """One request, and then an agent that reads a file at each step."""
    draw, messages = random.Random(seed), list[Json]()
    messages += [
        {"role": "system", "content": "You are a coding agent."},
        {"role": "user", "content": f"Fix ticket T-{seed}."},
    ]
    for step in range(steps):
        arguments = json.dumps({"path": f"src/part_{step}.py"})
        call = {"id": f"c{step}", "type": "function", "function": {"name": "read", "arguments": arguments}}
        source = "\n".join(f"total = total + price * {draw.randrange(10**6)}  # once more" for _ in range(lines))
        result = {"role": "tool", "tool_call_id": f"c{step}", "content": f"{source}\nimport src/part_{step + 1}.py"}
        messages += [{"role": "assistant", "content": None, "tool_calls": [call]}, result]
    return messages


def calls(conversations: int, steps: int = 30) -> Iterator[Json]:
    """A gateway's log, in which ten conversations are open at a time."""
    for first in range(0, conversations, 10):
        logs = [tool_loop(steps, seed) for seed in range(first, first + 10)]
        for at in range(2, 2 * steps + 2, 2):
            usage = {"prompt_tokens": 200 * at, "completion_tokens": 20}
            for log in logs:
                response = {"choices": [{"message": log[at]}], "usage": usage}
                yield {"request": {"model": "gpt-4.1", "messages": log[:at]}, "response": response}


def long_chat(number: int) -> list[Json]:
    """A golden conversation of about 100,000 tokens: a bundled chat with its questions, and far longer replies."""
    chats, draw = load("assistant"), random.Random(number)
    chat = chats[number % len(chats)]
    evidence = {index for probe in chat.probes for index in probe.evidence}
    others = [
        m.text
        for m in load("travel")[-1].history.messages + load("support")[-1].history.messages
        if m.role == "assistant" and m.text
    ]
    lines: list[Json] = [{"prunebench_golden": 1, "conversation": f"chat-{number}"}]
    sentences = 400_000 // (len(chat.history) // 2) // (sum(map(len, others)) // len(others))
    for index, message in enumerate(chat.history.messages):
        more = (
            draw.choices(others, k=sentences)
            if message.role == "assistant" and message.text and index not in evidence
            else []
        )
        entry = {key: value for key, value in message.raw.items() if key != "timestamp"}
        lines.append({"id": index, "message": entry | ({"content": " ".join([message.text, *more])} if more else {})})
    asked = (probe for probe in chat.probes if probe.evidence and probe.position == len(chat.history))
    return lines + [
        {"probe": p.id, "question": p.question, "reference": list(p.references) or None, "evidence": list(p.evidence)}
        for p in asked
    ]


def write(path: Path, records: Iterator[Any] | list[Any]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path
