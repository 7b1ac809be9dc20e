"""LangChain's real `ClearToolUsesEdit`, as `ContextEditingMiddleware` applies it to each request."""

from pydantic import Field

from prunebench.errors import calling, require
from prunebench.history.pruned import Pruned
from strategies.parts.base import Request
from strategies.peers.langchain_messages import place_of, stand_ins
from strategies.peers.peer import Peer, with_results


class LangChainClear(Peer):
    name = "langchain_clear"
    does = "clears all but the last few tool results once the prompt is long"
    library = ("langchain.agents.middleware", "peers")

    trigger: int = Field(100_000, ge=0)  # tokens, by LangChain's own estimate
    keep: int = Field(3, ge=0)
    clear_at_least: int = Field(0, ge=0)
    exclude_tools: tuple[str, ...] = ()

    def prune(self, request: Request) -> Pruned:
        count = require("langchain_core.messages.utils", "langchain").count_tokens_approximately
        before = stand_ins(request.history)
        after = list(before)
        with calling("ClearToolUsesEdit"):
            require(*self.library).ClearToolUsesEdit(**self.model_dump()).apply(after, count_tokens=count)
        changed = {place_of(old): new.content for old, new in zip(before, after, strict=True) if new is not old}
        return with_results(request.history, changed)
