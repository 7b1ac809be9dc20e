"""Each hook runs a tool loop in its real framework, against a server that checks the provider's rules."""

import asyncio
import json
import os
import sys

import pytest

from benchmarks.scripted_server import completion, failure
from prunebench.formats import read_history
from prunebench.formats.validity import input_faults

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
STEPS = 4


def read(path: str) -> str:
    """Read a file."""
    return f"{path} holds " + "many words " * 200


def script(request):
    if faults := input_faults(read_history(request)):
        return failure(400, str(faults[0]))
    done = int(request["messages"][-1].get("tool_call_id", "c0")[1:])
    call = {
        "id": f"c{done + 1}",
        "type": "function",
        "function": {"name": "read", "arguments": json.dumps({"path": f"f{done}"})},
    }
    return completion("Done.") if done == STEPS else completion(None, "tool_calls", tool_calls=[call])


def with_langchain(url, wait, *strategy, **settings):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    from strategies.hooks.langchain import Pruning

    agent = create_agent(
        ChatOpenAI(base_url=url, api_key="none", model="scripted"),
        [read],
        system_prompt="Be brief.",
        middleware=[Pruning(*strategy, **settings)],
    )
    asked = {"messages": [{"role": "user", "content": "Read them."}]}
    state = asyncio.run(agent.ainvoke(asked)) if wait else agent.invoke(asked)
    assert len(state["messages"]) == 2 * STEPS + 2
    return state["messages"][-1].content


def with_agents_sdk(url, wait, *strategy, **settings):
    import agents
    import openai

    from strategies.hooks.openai_agents import Pruning

    model = agents.OpenAIChatCompletionsModel("scripted", openai.AsyncOpenAI(base_url=url, api_key="none"))
    agent = agents.Agent("reader", instructions="Be brief.", model=model, tools=[agents.function_tool(read)])
    config = agents.RunConfig(call_model_input_filter=Pruning(*strategy, **settings), tracing_disabled=True)
    if wait:
        return asyncio.run(agents.Runner.run(agent, "Read them.", run_config=config)).final_output
    return agents.Runner.run_sync(agent, "Read them.", run_config=config).final_output


def with_pydantic_ai(url, wait, *strategy, **settings):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    from strategies.hooks.pydantic_ai import Pruning

    model = OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=url, api_key="none"))
    agent = Agent(model, instructions="Be brief.", tools=[read], capabilities=[Pruning(*strategy, **settings)])
    result = asyncio.run(agent.run("Read them.")) if wait else agent.run_sync("Read them.")
    assert str(result.all_messages()).count("many words") == STEPS * 200
    return result.output


def with_litellm(url, wait, *strategy, **settings):
    import litellm

    from strategies.hooks.litellm import Pruning

    pruning, messages = (
        Pruning(*strategy, **settings),
        [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Read them."}],
    )
    deployment = {"model": "openai/scripted", "api_base": url, "api_key": "none"}

    def through_the_proxy(body):
        from fastapi.testclient import TestClient

        # The proxy's optional MCP server does not import beside the `mcp` that the Agents SDK brings.
        installed, sys.modules["mcp.server"] = sys.modules.get("mcp.server"), None
        from litellm.proxy import proxy_server

        sys.modules["mcp.server"] = installed

        proxy_server.llm_router = litellm.Router([{"model_name": "ours", "litellm_params": deployment}])
        litellm.callbacks = [pruning]
        return TestClient(proxy_server.app).post("/v1/chat/completions", json=body | {"model": "ours"}).json()

    while True:
        body = {"messages": messages}
        response = through_the_proxy(body) if wait else litellm.completion(**pruning(deployment | body)).model_dump()
        reply = response["choices"][0]["message"]
        if not (calls := reply.get("tool_calls")):
            return reply["content"]
        result = {
            "role": "tool",
            "tool_call_id": calls[0]["id"],
            "content": read(**json.loads(calls[0]["function"]["arguments"])),
        }
        messages = [*messages, {"role": "assistant", "content": None, "tool_calls": calls}, result]


@pytest.mark.parametrize("loop", [with_langchain, with_agents_sdk, with_pydantic_ai, with_litellm])
def test_a_hook_prunes_what_is_sent_and_never_takes_the_application_down(loop, server, caplog):
    server.script = script

    def results_sent(wait, *strategy, **settings):
        assert loop(server.url, wait, *strategy, **settings) == "Done."
        messages = server.requests[-1]["messages"]
        assert "Be brief." in str(messages[0])
        assert "Read them." in str(messages[1])
        return ["many words" in str(message["content"]) for message in messages if message["role"] == "tool"]

    for wait in (False, True):
        assert results_sent(wait, "mask_tool_results", keep_last=1) == [False, False, False, True]
    assert results_sent(False, "stepped_fifo", max_tokens=700) == [True]
    assert "sent the whole history" not in caplog.text
    assert results_sent(True, "stepped_fifo", max_tokens=5) == [True] * STEPS
    assert "BudgetError" in caplog.text
