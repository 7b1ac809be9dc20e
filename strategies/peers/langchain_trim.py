"""LangChain's real `trim_messages`, with its own arguments. Its output is not repaired."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from prunebench.errors import ConfigError, require
from prunebench.history.messages import Message
from prunebench.history.pruned import Pruned, Reason
from prunebench.models.toolkit import Model, Models
from strategies.parts.base import Request, Strategy

TYPES = {"system": "SystemMessage", "user": "HumanMessage", "assistant": "AIMessage", "tool": "ToolMessage"}
MessageType = Literal["system", "human", "ai", "tool"]


class LangChainTrim(Strategy):
    name = "langchain_trim"
    does = "drops messages until the rest fits"
    foreign = True

    max_tokens: int = Field(4000, ge=1)
    strategy: Literal["first", "last"] = "last"
    include_system: bool = False
    allow_partial: bool = False
    start_on: MessageType | tuple[MessageType, ...] | None = None
    end_on: MessageType | tuple[MessageType, ...] | None = None

    def uses(self, models: Models) -> list[Model]:
        require("langchain_core.messages", "langchain")
        if self.strategy == "first" and (self.start_on or self.include_system):
            raise ConfigError("langchain_trim: start_on and include_system need strategy=last")
        return []

    def prune(self, request: Request) -> Pruned:
        """LangChain's converters lose fields, so it trims stand-ins whose ids lead back to the log's own entries."""
        library = require("langchain_core.messages", "langchain")
        history, tokenizer = request.history, request.models.tokenizer
        sizes = tokenizer.of_messages(history).tolist()
        stand_ins = [_stand_in(library, message, index) for index, message in enumerate(history.messages)]

        def is_whole(message: Any) -> bool:
            return bool(message.content == stand_ins[int(message.id)].content)

        def count(messages: list[Any]) -> int:
            cut = [history.format.say(m.content) for m in messages if not is_whole(m)]
            return sum(sizes[int(m.id)] for m in messages if is_whole(m)) + sum(map(tokenizer.of_message, cut))

        arguments = self.model_dump()
        arguments["max_tokens"] = max(0, self.max_tokens - tokenizer.of_envelope(history))
        trimmed = library.trim_messages(stand_ins, token_counter=count, **arguments)
        order, reasons = np.array([int(m.id) for m in trimmed], dtype=np.int64), np.zeros(len(history), np.uint8)
        reasons[order] = Reason.CHOSEN
        cut = {int(message.id): message.content for message in trimmed if not is_whole(message)}
        rewritten = [history.format.rewrite(history.messages[index], text) for index, text in cut.items()]
        return Pruned(history, order, reasons).replacing(np.array([*cut], dtype=np.int64), rewritten, Reason.EDITED)


def _stand_in(library: Any, message: Message, index: int) -> Any:
    required = {"tool_call_id": ""} if message.role == "tool" else {}
    return getattr(library, TYPES[message.role])(message.content, id=str(index), **required)
