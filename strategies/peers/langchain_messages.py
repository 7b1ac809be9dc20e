"""A history as LangChain's messages, whose ids lead back to the log's own."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from prunebench.errors import require
from prunebench.history import History
from prunebench.history.messages import Message, ToolCall


def stand_ins(history: History) -> list[Any]:
    """The id is a message's index and, for a result, its place there."""
    groups = history.column(_converted)
    return [
        each.model_copy(update={"id": f"{i} {place}"})
        for i, group in enumerate(groups)
        for place, each in enumerate(group)
    ]


def place_of(stand_in: Any) -> tuple[int, int]:
    index, place = stand_in.id.split()
    return int(index), int(place)


def _arguments(call: ToolCall) -> dict[str, Any]:
    try:
        given = json.loads(call.arguments)
    except (ValueError, RecursionError):
        given = None
    return given if isinstance(given, dict) else {"input": call.arguments}


def _converted(messages: Sequence[Message]) -> np.ndarray:
    library = require("langchain_core.messages", "langchain")
    kinds = {"system": library.SystemMessage, "user": library.HumanMessage, "tool": library.HumanMessage}

    def convert(message: Message) -> list[Any]:
        results = [library.ToolMessage(result.text, tool_call_id=result.id) for result in message.results]
        if message.role == "assistant":
            calls = [{"id": call.id, "name": call.name, "args": _arguments(call)} for call in message.calls]
            return [library.AIMessage(message.text, tool_calls=calls)]
        return results + [kinds[message.role](message.text)] * bool(message.text or not results)

    return np.fromiter(map(convert, messages), dtype=object, count=len(messages))
