"""`RunConfig(call_model_input_filter=Pruning("working_set"))`, for `Runner.run` and `Runner.run_sync` alike."""

from dataclasses import replace
from typing import Any

from strategies.hooks.hook import Hook


class Pruning(Hook):
    async def __call__(self, data: Any) -> Any:
        model = data.agent.model if isinstance(data.agent.model, str) else getattr(data.agent.model, "model", None)

        def pruned(sent: Any) -> Any:
            items = list(sent.input)
            called = {item.get("call_id") for item in items if str(item.get("type")).endswith("_call")}
            # With a conversation on the server, the SDK passes only what is new, and all of that must go.
            if any(
                str(item.get("type")).endswith("_call_output") and item.get("call_id") not in called for item in items
            ):
                return sent
            tools = [
                {
                    "name": tool.name,
                    "description": getattr(tool, "description", ""),
                    "parameters": getattr(tool, "params_json_schema", {}),
                }
                for tool in data.agent.tools
            ]
            body = {"model": model, "instructions": sent.instructions, "tools": tools, "input": items}
            return replace(sent, input=self.prune(body, "input", "responses"))

        return await self.safely_async(pruned, data.model_data)
