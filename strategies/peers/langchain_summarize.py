"""LangChain's real `SummarizationMiddleware`, with our summariser as its model."""

from typing import Any

import numpy as np
from pydantic import Field

from prunebench.errors import calling, require
from prunebench.history.pruned import Pruned, Reason, whole
from prunebench.models.toolkit import Model, Models
from strategies.parts.base import Request
from strategies.peers.langchain_messages import place_of, stand_ins
from strategies.peers.peer import Peer

SUMMARY_TOKENS = 300


class LangChainSummarize(Peer):
    name = "langchain_summarize"
    does = "replaces old messages with a summary once the prompt is long"
    library = ("langchain.agents.middleware", "peers")

    trigger_tokens: int = Field(100_000, ge=1)  # LangChain has no default, and does nothing without one
    keep_messages: int = Field(20, ge=1)

    def uses(self, models: Models) -> list[Model]:
        return [*super().uses(models), models.summariser]

    def prune(self, request: Request) -> Pruned:
        """The middleware rewrites the agent's state, so each earlier request that reached the trigger is retraced."""
        history, middleware = request.history, self._middleware(request.models)
        count = require("langchain_core.messages.utils", "langchain").count_tokens_approximately
        messages = [message for message in stand_ins(history) if message.type != "system"]  # an agent keeps it apart
        state, size = list[Any](), 0
        for message, following in zip(messages, [*messages[1:], None], strict=True):
            state.append(message)
            size += count([message])
            if size >= 0.9 * self.trigger_tokens and (following is None or following.type == "ai" != message.type):
                with calling("SummarizationMiddleware"):
                    update = middleware.before_model({"messages": state}, None)
                state = update["messages"][1:] if update else state
                size = count(state)
        if len(state) == len(messages):
            return whole(history)
        kept = history.has("system") | np.isin(np.arange(len(history)), [place_of(message)[0] for message in state[1:]])
        pruned = Pruned(
            history, np.flatnonzero(kept), np.where(kept, Reason.CHOSEN, Reason.SUMMARISED).astype(np.uint8)
        )
        return pruned.inserting(history.format.say(state[0].text), before=int(kept.argmin()))

    def _middleware(self, models: Models) -> Any:
        class Summariser(require("langchain_core.language_models", "langchain").SimpleChatModel):  # type: ignore[misc]
            @property
            def _llm_type(self) -> str:
                return "prunebench"

            def _call(self, messages: list[Any], *arguments: Any, **options: Any) -> str:
                prompt = str(messages[-1].text)
                if models.summariser.remote:
                    return models.summariser.complete([prompt], SUMMARY_TOKENS)[0]
                # A small local model reads 512 tokens, and LangChain's instructions alone would fill them.
                return models.summariser.summarise(prompt.rpartition("<messages>")[2], SUMMARY_TOKENS)

        settings = {"trigger": ("tokens", self.trigger_tokens), "keep": ("messages", self.keep_messages)}
        return require(*self.library).SummarizationMiddleware(Summariser(), **settings)
