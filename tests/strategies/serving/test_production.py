"""`prune` on live traffic: the providers' rules, its options, and what it remembers."""

import copy
import os
import subprocess
import sys

import pytest
from openai.types.chat import ChatCompletionMessageFunctionToolCall

from benchmarks.scripted_server import completion, failure
from golden_datasets.random_histories import random_history
from prunebench import PrunebenchError
from prunebench.formats import read_history
from strategies import BudgetError, Endpoint, Models, explain, prune
from strategies.serving import memory
from tests.helpers import CASES, CHAT, ROOT, agent_run, assistant, exchanges, tool_round, user

NO_NETWORK = """
import socket, sys
connect, look_up = socket.socket.connect, socket.getaddrinfo
def refuse(host):
    if host not in ("127.0.0.1", None):
        print("REACHED FOR", host)
        raise OSError("no network")
socket.socket.connect = lambda self, to: refuse(to[0]) or connect(self, to)
socket.getaddrinfo = lambda host, *rest, **more: refuse(host) or look_up(host, *rest, **more)
import prunebench, reports.plots
reports.plots.draw_all = lambda *arguments: []
data, url = sys.argv[1:]
endpoint = {"base_url": url, "model": "scripted"}
job = dict(data=data, limit=1, probes=1, replay_requests=2, cache="calls", endpoint=endpoint)
strategies = ["hybrid", {"name": "llm_prompt", "max_turns": 1, "shortlist": 1}]
prunebench.sweep(**job, strategies=strategies, grid={"hybrid": {"max_tokens": 60}})
for judge in ("deepeval", "ragas"):
    run = prunebench.sweep(**job, strategy="full", answerer="endpoint", judge=judge)
    print(judge, run.cases.faithfulness.notna().all())
"""


def thinking_blocks(body):
    return [
        block["thinking"]
        for m in body["messages"]
        if isinstance(m["content"], list)
        for block in m["content"]
        if "thinking" in block
    ]


def test_nothing_leaves_the_machine_and_no_id_is_stored(small, server, sweep, tmp_path):
    from huggingface_hub.constants import HF_HUB_CACHE

    sweep(
        data=small,
        limit=1,
        probes=1,
        answerer="local",
        strategy={"name": "llm_prompt", "max_turns": 1, "shortlist": 1},
        replay_requests=2,
    )
    home = tmp_path / "home"
    home.mkdir()
    settings = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_"))}
    settings |= {
        "HOME": str(home),
        "HF_HUB_CACHE": HF_HUB_CACHE,
        "MPLCONFIGDIR": str(tmp_path / "plots"),
    }
    settings |= {"DEEPEVAL_EVAL_MODE": "system_one", "PYTHONPATH": str(ROOT)}
    ran = subprocess.run(
        [sys.executable, "-c", NO_NETWORK, small, server.url], capture_output=True, text=True, env=settings
    )
    assert "deepeval True" in ran.stdout, ran.stderr
    assert "ragas True" in ran.stdout, ran.stderr
    assert "REACHED FOR" not in ran.stdout
    assert not [path for path in home.rglob("*") if path.is_file()]


def test_the_light_install_imports_no_framework():
    call = "prunebench.prune([{'role': 'user', 'content': 'Hi'}], 'working_set')"
    script = f"import sys, prunebench, strategies.hooks; {call}; print(*sys.modules)"
    imported = set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )
    assert "strategies" in imported
    assert not imported & {
        "hydra",
        "pandas",
        "torch",
        "langchain_core",
        "litellm",
        "agents",
        "pydantic_ai",
        "scipy",
    }


def test_thinking_goes_only_after_an_edit():
    body, masked = CASES["thinking_after_edit"], {"keep_last": 1, "rules": ["bound_thinking"]}
    assert thinking_blocks(prune(body, "mask_tool_results", keep_last=9, rules=["bound_thinking"])) == thinking_blocks(
        body
    )
    at_the_edit = body | {"messages": body["messages"][:5]}
    assert thinking_blocks(prune(at_the_edit, "mask_tool_results", **masked)) == thinking_blocks(body)[:1]
    assert (
        thinking_blocks(prune(at_the_edit | {"model": "claude-opus-5-5"}, "mask_tool_results", keep_last=1))
        == thinking_blocks(body)[:1]
    )
    assert thinking_blocks(prune(body, "mask_tool_results", **masked)) == thinking_blocks(body)[:1]


@pytest.mark.parametrize(
    ("name", "params"), [("working_set", {}), ("stepped_fifo", {"max_tokens": 9000}), ("mask_tool_results", {})]
)
def test_a_provider_that_binds_thinking_accepts_every_request_of_a_loop(name, params):
    messages, made_after, kept = [user("Fix it.")], {}, 0
    for step in range(16):
        sent = prune({"model": "claude-opus-5-5", "messages": messages}, name, **params)["messages"]
        for place, message in enumerate(sent):
            for thought in thinking_blocks({"messages": [message]}):
                assert made_after[thought] == sent[:place]
                kept += step > 8
        made_after[f"step {step}"] = copy.deepcopy(sent)
        call = {"type": "tool_use", "id": f"t{step}", "name": "read", "input": {"id": step}}
        result = {"type": "tool_result", "tool_use_id": f"t{step}", "content": f"line {step}\n" * 500}
        messages = [
            *messages,
            assistant([{"type": "thinking", "thinking": f"step {step}", "signature": "s"}, call]),
            user([result]),
        ]
    assert kept > 0 or name == "mask_tool_results"


def test_what_counts_as_input():
    assert "reasoning_content" not in str(prune(CASES["reasoning_content"], "fifo", max_tokens=300))
    assert prune(CASES["deferred_tools"], "fifo", max_tokens=300) == CASES["deferred_tools"]
    with pytest.raises(BudgetError):
        prune(CASES["response_schema"], "fifo", max_tokens=200)


@pytest.mark.parametrize(
    ("case", "format"), [("bedrock_converse", "bedrock"), ("gemini_contents", "gemini"), ("ai_sdk_parts", "ai_sdk")]
)
def test_a_masked_result_keeps_its_formats_shape(case, format):
    history = read_history(CASES[case])
    masked = history.format.mask(history.messages[2], "gone")
    assert history.format.name == format
    assert masked.results[0].text == "gone"
    assert not masked.fault
    assert masked.results[0].id == history.messages[1].calls[0].id
    assert masked.raw.keys() == history.messages[2].raw.keys()


def test_a_reminder_is_not_the_request():
    log = CASES["runtime_nudge"]
    assert prune(log, "empty") == [log[3], *log[-3:]]
    assert explain(log, "empty").history.query == log[3]["content"]


def test_protect_and_clean():
    log = CASES["own_flags"]
    plain = [{key: value for key, value in message.items() if key != "protected"} for message in log]
    assert prune(log, "sliding_window", turns=1)[1] is log[1]
    wanted = [plain[0], plain[1], plain[3]]
    assert (
        prune(log, "sliding_window", turns=1, clean=True)
        == wanted
        == prune(plain, "sliding_window", turns=1, protect=[1])
    )
    assert prune(plain, "sliding_window", turns=1, protect=lambda message: "allergic" in message["content"]) == wanted
    assert prune(plain, "sliding_window", turns=1) == [plain[0], plain[3]]


def test_an_oversized_result_can_be_clipped(models):
    log = [user("Read it."), *tool_round("a", {}, "HEAD " + "word " * 1_000_000 + "TAIL")]
    with pytest.raises(BudgetError):
        prune(log, "fifo", max_tokens=500)
    pruned = explain(log, "hybrid", max_tokens=500, clip=True, models=models)
    text = pruned.to_log()[-1]["content"]
    assert text.startswith("HEAD")
    assert text.endswith("TAIL")
    assert "clipped" in text
    assert 150 < pruned.tokens(models.tokenizer) <= 500


@pytest.mark.parametrize(("provider", "marker"), [("anthropic", "cache_control"), ("bedrock", "cachePoint")])
def test_breakpoints_are_at_most_four_and_end_a_prompt_that_only_grows(provider, marker):
    for seed in range(15):
        body = random_history(seed, provider, 40)
        marked = prune(body, "full", breakpoints=True)
        assert marker in str(marked["system"])
        assert marker in str(marked["messages"][-1])
        assert marker not in str(body)
        assert 1 <= str(prune(marked, "sliding_window", turns=2, breakpoints=True)).count(marker) <= 4


def test_only_what_is_new_is_read(monkeypatch):
    log, read, read_entries = agent_run(30, seed=77, lines=5)[:-1], [], memory.read_entries
    prune(log, "fifo")
    monkeypatch.setattr(
        memory, "read_entries", lambda entries, *rest: read.append(len(entries)) or read_entries(entries, *rest)
    )

    def marked(messages, at):
        block = {"type": "text", "text": messages[at]["content"], "cache_control": {"type": "ephemeral"}}
        return [message | {"content": [block]} if place == at else message for place, message in enumerate(messages)]

    longer = [*log, assistant("Done."), user("Next.")]
    for changed in (
        marked(log, 61),
        marked(longer, 63),
        [*longer[:-1], user("Another.")],
        [*log[:50], user("A branch.")],
    ):
        assert explain(changed, "full").to_log() == changed
    assert read == [0, 2, 1, 1]


def test_memory_is_capped_in_bytes():
    for number in range(300):
        prune(
            [user([{"type": "image_url", "image_url": {"url": f"data:{number}" + "A" * 500_000}}], name=str(number))],
            "fifo",
        )
    assert sum(len(str(seen.entries)) for seen in memory._seen.values()) < 110_000_000


def test_arrays_and_the_sdks_objects_are_taken(models):
    vector = models.embedder.vector("Hi")
    call = ChatCompletionMessageFunctionToolCall(
        id="a", type="function", function={"name": "look_up", "arguments": "{}"}
    )
    log = [
        user("Hi", embedding=vector, embedding_model=models.embedder.name),
        assistant(None, tool_calls=[call]),
        tool_round("a", {}, "ok")[1],
    ]
    for _ in range(2):
        log = [*log, assistant("Done."), user("Hi")]
        assert all(a is b for a, b in zip(prune(log, "rir", threshold=-1, models=models), log, strict=True))


def summarised(server):
    models = Models(summariser=Endpoint(base_url=server.url, model="scripted", retries=0))
    return lambda: explain(
        [*exchanges(CHAT * 3), user("And?")], "summarize", trigger_tokens=100, summary_tokens=12, models=models
    )


@pytest.mark.parametrize(
    "reply", [failure(500), completion("I'm sorry, but I can't help with that."), completion(None, refusal="No.")]
)
def test_turns_stay_when_their_summary_fails(reply, server):
    server.script = lambda request: reply
    pruned = summarised(server)()
    assert pruned.unchanged
    assert "stay whole" in pruned.fallback


@pytest.mark.parametrize("status", [401, 404])
def test_one_refusal_does_not_disable_an_endpoint(status, server):
    server.script, attempt = lambda request: failure(status), summarised(server)
    with pytest.raises(PrunebenchError):
        attempt()
    server.script = lambda request: completion("<think>Draft.</think>Rain.")
    assert attempt().added[0].text.endswith("] Rain.")


@pytest.mark.parametrize(
    ("function", "settings", "rules"),
    [
        (
            "last_three",
            {"format": "anthropic"},
            {"split_blocks", "lost_compaction", "unbound_thinking"},
        ),
        ("last_three", {"format": "responses"}, {"lost_chained_output", "orphaned_tool_result"}),
        ("every_other", {"format": "anthropic"}, {"misplaced_system"}),
        ("every_other", {"format": "bedrock"}, {"first_not_user", "unanswered_tool_call"}),
        ("flattened", {"format": "gemini"}, {"lost_signature"}),
        ("flattened", {"format": "ai_sdk"}, {"tool_content_not_parts"}),
        ("every_other", {"rules": ["alternate"]}, {"roles_repeat"}),
    ],
)
def test_check_finds_each_kind_of_fault_in_a_naive_pruner(function, settings, rules, cache, monkeypatch):
    import prunebench

    monkeypatch.setattr("runners.commands.checking.EXAMPLES_SHRUNK", 1)
    naive = {"name": "custom", "function": f"tests.own_functions.{function}"}
    assert rules <= prunebench.check(strategy=naive, histories=120, cache=cache, **settings).failures.keys()
    assert not prunebench.check(
        strategy={"name": "stepped_fifo", "max_tokens": 300}, histories=60, cache=cache, **settings
    ).failures
