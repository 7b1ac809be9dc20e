"""Valid histories in each provider's format, drawn at random from the shapes that break pruners."""

import json
import random
from collections.abc import Callable
from typing import Any

PROVIDERS = ("openai", "anthropic", "responses", "bedrock", "gemini", "ai_sdk")
_WORDS = ("order", "flight", "refund", "seat", "build", "test", "cache", "invoice", "train", "hotel", "price", "file")
Entry = dict[str, Any]
Calls = list[tuple[str, Entry, str]]  # an id, arguments and a result


def random_history(seed: int | str, provider: str, scale: int = 200) -> Any:
    """A request, which ends on a user message or a tool result. Long texts have about `scale` tokens."""
    draw = random.Random(f"{seed} {provider}")
    writer = _Writer(provider, scale, draw)
    system = writer.text() if draw.random() < 0.7 else None
    for turns_left in reversed(range(draw.randint(1, 7))):
        writer.start_a_turn()
        if turns_left:
            writer.end_the_turn()
    if writer.entries[-1].get("role") == "assistant":
        writer.say("user")
    return _request(provider, system, writer.entries, draw)


class _Writer:
    def __init__(self, provider: str, scale: int, draw: random.Random) -> None:
        self.entries: list[Entry] = []
        self._provider = provider
        self._scale = scale
        self._draw = draw

    def text(self) -> str:
        longest = self._scale if self._happens(0.25) else 12
        return " ".join(self._draw.choices(_WORDS, k=self._draw.randint(1, longest)))

    def say(self, role: str) -> None:
        self.entries.append(_said(self._provider, role, self.text()))

    def start_a_turn(self) -> None:
        self.say("user")
        if self._happens(0.05):
            self.entries[-1]["protected"] = True
        if self._provider == "anthropic" and self._happens(0.08):
            self.say("system")
        for _ in range(self._draw.choice([0, 0, 1, 1, 2, 3])):
            self._call_tools()
        if self._happens(0.2):
            self.entries += _rare_blocks(self._provider, f"rare_{len(self.entries)}", self.text(), self._draw)

    def end_the_turn(self) -> None:
        if self.entries[-1].get("role") != "assistant":
            self.say("assistant")
        if self._provider in ("openai", "responses") and self._happens(0.05):
            self.say("developer")

    def _call_tools(self) -> None:
        count = self._draw.choice([1, 1, 1, 2, 3])
        ids = self._draw.sample(range(6), count)  # so few that they repeat, as in real logs
        calls = [(f"call_{id}", {"query": self.text()}, self.text()) for id in ids]
        aside = self.text() if self._happens(0.4) else None
        self.entries += _TOOL_ROUNDS[self._provider](calls, aside)

    def _happens(self, chance: float) -> bool:
        return self._draw.random() < chance


def _request(provider: str, system: str | None, entries: list[Entry], draw: random.Random) -> Any:
    instruction = system or "Be brief."
    if provider == "anthropic":
        model = "claude-opus-5-5" if draw.random() < 0.25 else "any"  # the first binds its thinking
        return {"model": model, "max_tokens": 1024, "system": instruction, "messages": entries}
    if provider == "bedrock":
        return {"modelId": "any", "system": [{"text": instruction}], "messages": entries}
    if provider == "gemini":
        return {"systemInstruction": {"parts": [{"text": instruction}]}, "contents": entries}
    if provider == "responses" and draw.random() < 0.15:
        output = {"type": "function_call_output", "call_id": "earlier", "output": "done"}
        return {"model": "any", "previous_response_id": "resp_1", "input": [output, *entries]}
    if system:
        entries = [{"role": "system", "content": system}, *entries]
    return {"model": "any", "input": entries} if provider == "responses" else entries


def _said(provider: str, role: str, text: str) -> Entry:
    if provider == "gemini":
        return {"role": role.replace("assistant", "model"), "parts": [{"text": text}]}
    return {"role": role, "content": [{"text": text}] if provider == "bedrock" else text}


def _rare_blocks(provider: str, id: str, text: str, draw: random.Random) -> list[Entry]:
    """A server's own tool, a compaction, a kind that we do not know, or a call of a less usual kind."""
    if provider == "responses":
        return draw.choice(
            [
                [
                    {"type": "local_shell_call", "call_id": id, "action": {"command": [text]}},
                    {"type": "local_shell_call_output", "id": id, "output": text},
                ],
                [
                    {"type": "mcp_approval_request", "id": id, "name": "search", "arguments": "{}"},
                    {"type": "mcp_approval_response", "approval_request_id": id, "approve": True},
                ],
                [
                    {"type": "tool_search_call", "call_id": id, "arguments": {"query": text}},
                    {"type": "tool_search_output", "call_id": id, "tools": []},
                ],
            ]
        )
    if provider != "anthropic":
        return []
    if draw.random() < 0.3:
        return [{"role": "assistant", "content": [{"type": "compaction", "content": text}]}]
    first, second = draw.choice(
        [
            (
                {"type": "server_tool_use", "id": id, "name": "web_search", "input": {}},
                {"type": "web_search_tool_result", "tool_use_id": id, "content": []},
            ),
            ({"type": "new_kind", "id": id}, {"type": "new_kind_outcome", "new_kind_id": id}),
        ]
    )
    call, results = _anthropic([("call_9", {"query": text}, text)], None)
    return [
        call | {"content": [first, *call["content"]]},
        results,
        {"role": "assistant", "content": [second, {"type": "text", "text": text}]},
    ]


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


def _bedrock(calls: Calls, aside: str | None) -> list[Entry]:
    thinking = [{"reasoningContent": {"reasoningText": {"text": aside, "signature": "c2lnbmVk"}}}] if aside else []
    made = [{"toolUse": {"toolUseId": id, "name": "search", "input": arguments}} for id, arguments, _ in calls]
    results = [{"toolResult": {"toolUseId": id, "content": [{"text": result}]}} for id, _, result in calls]
    return [{"role": "assistant", "content": [*thinking, *made]}, {"role": "user", "content": results}]


def _gemini(calls: Calls, aside: str | None) -> list[Entry]:
    made: list[Entry] = [{"functionCall": {"name": "search", "args": arguments}} for _, arguments, _ in calls]
    if aside:
        made[0]["thoughtSignature"] = "c2lnbmVk"
    results = [{"functionResponse": {"name": "search", "response": {"output": result}}} for _, _, result in calls]
    return [{"role": "model", "parts": made}, {"role": "user", "parts": results}]


def _ai_sdk(calls: Calls, aside: str | None) -> list[Entry]:
    reasoning = [{"type": "reasoning", "text": aside}] if aside else []
    made = [{"type": "tool-call", "toolCallId": id, "toolName": "search", "input": a} for id, a, _ in calls]
    results = [
        {"type": "tool-result", "toolCallId": id, "toolName": "search", "output": {"type": "text", "value": r}}
        for id, _, r in calls
    ]
    return [{"role": "assistant", "content": [*reasoning, *made]}, {"role": "tool", "content": results}]


_TOOL_ROUNDS: dict[str, Callable[[Calls, str | None], list[Entry]]] = dict(
    zip(PROVIDERS, (_openai, _anthropic, _responses, _bedrock, _gemini, _ai_sdk), strict=True)
)
