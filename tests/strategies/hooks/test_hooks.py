"""Each hook runs a tool loop in its real framework, against a server that refuses what the provider would."""

import asyncio
import json
import threading

import pytest

from prunebench.errors import ConfigError
from prunebench.formats.base import markers_in
from strategies.chain import Chain
from strategies.hooks.hook import Hook
from tests.helpers import read_lines, small_talk, user
from tests.strategies.hooks import frameworks
from tests.strategies.hooks.frameworks import HOUR, LOOPS, read
from tests.strategies.hooks.providers import Provider, blocks_of

STEPS = 12
DULL = "line 249 of"


def blocks(request, kind):
    return [block for message in request["messages"] for block in blocks_of(message) if block["type"] == kind]


@pytest.mark.parametrize(
    ("wait", "thought", "breakpoints"),  # each pair of values occurs together
    [(False, "", False), (False, "Let me see.", True), (True, "", True), (True, "Let me see.", False)],
)
@pytest.mark.parametrize("loop", LOOPS)
def test_the_provider_accepts_every_request(loop, wait, thought, breakpoints, caplog):
    settings = {"aggressiveness": 1, "breakpoints": breakpoints}
    with Provider(steps=STEPS, thought=thought) as claude:
        if breakpoints and loop is frameworks.agents_sdk:
            with pytest.raises(ConfigError, match="drop breakpoints"):
                loop(claude.url, wait, "working_set", settings)
            return
        stored = loop(claude.url, wait, "working_set", settings)
    last = claude.requests[-1]
    results = [blocks_of(block)[0]["text"] for block in blocks(last, "tool_result")]
    assert not claude.refusals
    assert "sent the whole history" not in caplog.text
    assert len(claude.requests) == STEPS + 1
    assert results[0].startswith("[Cleared")
    assert results[-1] == read(f"src/f{STEPS - 1}.py")
    assert len(blocks(last, "thinking")) < STEPS
    assert str(stored).count(DULL) == STEPS
    if breakpoints:
        assert [marker for marker in markers_in([last, *last["messages"]]) if marker != HOUR] == []
        assert sum(usage["read"] for usage in claude.usages) > sum(usage["written"] for usage in claude.usages)


@pytest.mark.parametrize("loop", LOOPS)
def test_a_pruner_that_edits_on_every_request_sends_no_stale_thinking(loop):
    with Provider(steps=5, thought="") as claude:
        loop(claude.url, False, "fifo", {"max_tokens": 8000, "keep_protected": True})
    assert not claude.refusals
    assert len(blocks(claude.requests[-1], "tool_result")) == 2


@pytest.mark.parametrize("loop", LOOPS)
def test_a_failure_to_prune_sends_the_whole_history(loop, caplog):
    with Provider(steps=3) as claude:
        loop(claude.url, True, "stepped_fifo", {"max_tokens": 5})
    assert json.dumps(claude.requests[-1]).count(DULL) == 3
    assert "BudgetError" in caplog.text


@pytest.mark.parametrize(
    "settings", [{"agressiveness": 1}, {"holdout": 50}, {"rules": ["nope"]}, {"conversation": "a"}]
)
@pytest.mark.parametrize("loop", LOOPS)
def test_a_bad_setting_is_an_error_when_the_hook_is_made(loop, settings):
    with Provider() as claude, pytest.raises(ConfigError):
        loop(claude.url, False, "working_set", settings)


def test_the_proxys_hook_moves_the_markers_around_the_messages_too():
    from strategies.hooks.litellm import Pruning

    system = [{"type": "text", "text": text, "cache_control": HOUR} for text in "ABC"]
    messages = [{"role": "user", "content": "Go."}, {"role": "assistant", "content": "Yes."}] * 3
    body = {"model": "claude-sonnet-5", "system": system, "cache_control": HOUR, "messages": messages[:-1]}
    sent = asyncio.run(Pruning(breakpoints=True).async_pre_call_hook(None, None, body, "anthropic_messages"))
    assert list(markers_in([sent, *sent["messages"]])) == [HOUR] * 3


@pytest.mark.parametrize("strategy", ["working_set", "stepped_fifo"])
def test_pydantic_ai_keeps_openais_reasoning_items(strategy):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    from strategies.hooks.pydantic_ai import Pruning

    with Provider(steps=6) as openai:
        model = OpenAIResponsesModel("gpt-5.4", provider=OpenAIProvider(base_url=openai.url, api_key="none"))
        Agent(model, tools=[read], capabilities=[Pruning(strategy, max_tokens=12_000)]).run_sync("Read them.")
    assert not openai.refusals
    assert json.dumps(openai.requests[-1]).count(DULL) < 6


def test_pydantic_ai_passes_on_a_part_that_it_does_not_know():
    from pydantic_ai import Agent
    from pydantic_ai.messages import CompactionPart, ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    from strategies.hooks.pydantic_ai import Pruning

    sent, compaction = [], CompactionPart("all that went before", provider_name="function")

    def model(messages, info):
        sent.append([part for message in messages for part in message.parts])
        call = ToolCallPart("read", {"path": f"f{len(sent)}.py"}, f"c{len(sent)}")
        return ModelResponse({2: [compaction, call], 8: [TextPart("Done.")]}.get(len(sent), [call]))

    Agent(FunctionModel(model), tools=[read], capabilities=[Pruning("fifo", max_tokens=9000)]).run_sync("Read them.")
    assert compaction in sent[-1]
    assert str(sent[-1]).count(DULL) < 4


def test_a_fallback_sends_no_thinking_that_was_made_on_a_pruned_history():
    def fails_once(messages):
        requests.append(len(messages))
        if len(messages) == 9 and requests.count(9) == 1:
            raise ValueError("not now")
        return messages

    requests = []
    steps = [{"name": "mask_tool_results", "keep_last": 1}, {"name": "stepped_fifo", "max_tokens": 9000}]
    with Provider(steps=7, thought="Let me see.") as claude, pytest.MonkeyPatch.context() as patch:
        real = Chain.prune
        patch.setattr(Chain, "prune", lambda self, request: fails_once(request.history) and real(self, request))
        LOOPS[0](claude.url, False, "chain", {"steps": steps})
    assert not claude.refusals
    assert [json.dumps(request).count(DULL) for request in claude.requests] == [0, 1, 1, 1, 4, 1, 1, 1]


def test_a_hook_never_waits_for_a_download(monkeypatch, tmp_path):
    attempts, released = [], threading.Event()

    def hangs(*names):
        attempts.append(names)
        released.wait()
        raise OSError("no route")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", hangs)
    (tmp_path / "log.jsonl").write_text('{"prunebench_log": 1, "cut sho')
    hook = Hook("sliding_window", turns=1, models={"tokenizer": "nobody/no-such-model"}, log=tmp_path / "log.jsonl")
    body = {"messages": [*small_talk(2), user("Next.")]}
    for _ in range(2):
        call = hook.prepared(lambda call: hook.pruner.written(hook.serve(call, body, "messages", None)), body)
        hook.record(call)
        assert call.request == body
    released.set()
    assert len(attempts) <= 1
    assert [json.loads(line)["fell_back"] for line in (tmp_path / "log.jsonl").read_text().splitlines()[1:]] == [
        True
    ] * 2


@pytest.mark.parametrize("stream", [False, True])
def test_litellms_async_calls_are_logged(stream, tmp_path):
    import litellm

    from strategies.hooks.litellm import Pruning

    async def ask(url, log):
        job = {"model": f"anthropic/{frameworks.MODEL}", "api_base": url, "api_key": "none", "messages": [user("Hi")]}
        reply = await litellm.acompletion(**Pruning(log=log)(job | {"stream": stream}))
        if stream:
            assert [chunk async for chunk in reply]
        while not log.exists():
            await asyncio.sleep(0.05)

    with Provider() as claude:
        asyncio.run(asyncio.wait_for(ask(claude.url, tmp_path / "log.jsonl"), 60))
    assert [bool(line["usage"]) for line in read_lines(tmp_path / "log.jsonl")] == [True]


def test_the_agents_sdks_log_has_the_model_of_the_run(tmp_path):
    import agents
    import openai

    from strategies.hooks.openai_agents import Pruning

    hook = Pruning(log=tmp_path / "log.jsonl")
    with Provider(steps=0) as provider:
        models = agents.OpenAIProvider(openai_client=openai.AsyncOpenAI(base_url=provider.url, api_key="none"))
        for model in ("gpt-5.5", None):
            config = agents.RunConfig(model, models, call_model_input_filter=hook, tracing_disabled=True)
            asyncio.run(agents.Runner.run(agents.Agent("reader"), "Hi", hooks=hook, run_config=config))
    assert [line["model"] for line in read_lines(tmp_path / "log.jsonl")] == [
        body["model"] for body in provider.requests
    ]
