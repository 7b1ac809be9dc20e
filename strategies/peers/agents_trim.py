"""The OpenAI Agents SDK's real `ToolOutputTrimmer`."""

from types import SimpleNamespace
from typing import Any

from pydantic import Field

from prunebench.errors import calling, require
from prunebench.history.pruned import Pruned, Reason
from strategies.parts.base import Request
from strategies.peers.peer import Peer, with_results


class AgentsTrim(Peer):
    name = "agents_trim"
    does = "shortens the tool results of earlier turns"
    library = ("agents.extensions", "peers")

    recent_turns: int = Field(2, ge=1)
    max_output_chars: int = Field(500, ge=1)
    preview_chars: int = Field(200, ge=0)

    def prune(self, request: Request) -> Pruned:
        items: list[dict[str, Any]] = []
        for index, message in enumerate(request.history.messages):
            items += [
                {"type": "function_call_output", "call_id": result.id, "output": result.text, "place": (index, place)}
                for place, result in enumerate(message.results)
            ]
            items += [{"role": message.role.replace("tool", "user"), "content": message.text}] * bool(message.text)
            items += [{"type": "function_call", "call_id": call.id, "name": call.name} for call in message.calls]
        data = SimpleNamespace(model_data=SimpleNamespace(input=items, instructions=None))
        with calling("ToolOutputTrimmer"):
            trimmed = require(*self.library).ToolOutputTrimmer(**self.model_dump())(data).input
        changed = {old["place"]: new["output"] for old, new in zip(items, trimmed, strict=True) if new != old}
        return with_results(request.history, changed, Reason.EDITED)
