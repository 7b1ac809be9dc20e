"""One tool loop in each real framework, with Claude as the model and the framework's own cache markers on.

Each returns the history as the framework has stored it.
"""

import asyncio
import json
import os

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
os.environ["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"
MODEL = "claude-sonnet-5-5"
HOUR = {"type": "ephemeral", "ttl": "1h"}


def read(path: str) -> str:
    """Read a file."""
    return "\n".join(f"line {number} of {path} says something rather dull" for number in range(250))


def langchain(url, wait, strategy, settings, task="Read them."):
    from langchain.agents import create_agent
    from langchain_anthropic import ChatAnthropic
    from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware

    from strategies.hooks.langchain import Pruning

    blocks = {"output_version": "v1"} if wait else {}
    model = ChatAnthropic(model=MODEL, base_url=url, api_key="none", max_tokens=1000, streaming=wait, **blocks)
    middleware = [AnthropicPromptCachingMiddleware(ttl="1h"), Pruning(strategy, **settings)]
    agent = create_agent(model, [read], system_prompt="Be brief.", middleware=middleware)
    asked = {"messages": [("user", task)]}, {"recursion_limit": 200}
    return (asyncio.run(agent.ainvoke(*asked)) if wait else agent.invoke(*asked))["messages"]


def pydantic_ai(url, wait, strategy, settings, task="Read them."):
    from pydantic_ai import Agent
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    from strategies.hooks.pydantic_ai import Pruning

    agent = Agent(
        AnthropicModel(MODEL, provider=AnthropicProvider(base_url=url, api_key="none")),
        instructions="Be brief.",
        tools=[read],
        capabilities=[Pruning(strategy, **settings)],
        model_settings={"anthropic_cache_messages": "1h", "anthropic_cache_tool_definitions": "1h", "max_tokens": 1000},
    )
    return (asyncio.run(agent.run(task)) if wait else agent.run_sync(task)).all_messages()


def agents_sdk(url, wait, strategy, settings, task="Read them."):
    import agents
    from agents.extensions.models.litellm_model import LitellmModel

    from strategies.hooks.openai_agents import Pruning

    thinks = agents.ModelSettings(
        reasoning={"effort": "low"}, extra_args={"allowed_openai_params": ["reasoning_effort"]}
    )
    model, pruning = LitellmModel(f"anthropic/{MODEL}", base_url=url, api_key="none"), Pruning(strategy, **settings)
    tools = [agents.function_tool(read)]
    agent = agents.Agent("reader", instructions="Be brief.", model=model, tools=tools, model_settings=thinks)
    config = agents.RunConfig(call_model_input_filter=pruning, tracing_disabled=True)
    job = {"run_config": config, "hooks": pruning, "max_turns": 50}
    result = asyncio.run(agents.Runner.run(agent, task, **job)) if wait else agents.Runner.run_sync(agent, task, **job)
    return result.to_input_list()


def litellm(url, wait, strategy, settings, task="Read them."):
    import litellm

    from strategies.hooks.litellm import Pruning

    pruning = Pruning(strategy, **settings)
    system = {"role": "system", "content": [{"type": "text", "text": "Be brief.", "cache_control": HOUR}]}
    messages = [system, {"role": "user", "content": task}]
    tools = [{"type": "function", "function": {"name": "read", "parameters": {"type": "object", "properties": {}}}}]
    job = {"model": f"anthropic/{MODEL}", "api_base": url, "api_key": "none", "tools": tools, "messages": messages}

    async def loop():
        while True:
            if wait:
                response = await litellm.acompletion(**await pruning.async_pre_call_hook(None, None, job, "completion"))
            else:
                response = litellm.completion(**pruning(job))
            reply = response.choices[0].message
            messages.append(reply.model_dump())
            if not reply.tool_calls:
                return messages
            for call in reply.tool_calls:
                result = read(**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})

    return asyncio.run(loop())


LOOPS = [langchain, pydantic_ai, agents_sdk, litellm]
