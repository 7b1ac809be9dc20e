"""From bare logs to advice with a model: drafted questions, forgetting, the estimate, the cap and retries."""

import json
import re
import zlib
from collections import Counter
from pathlib import Path

import pytest

from benchmarks.scripted_server import completion, data_in, failure, schema_of, unique_reply
from strategies import Endpoint
from tests.helpers import CHAT, assistant, exchanges, means, read_lines, tool_round, user, write_lines

WINDOW = ["strategy=sliding_window", "strategy.turns=2"]
RULE = "From now on, please reply in Spanish."


def chats(count=2, turns=8, padding=0):
    """Each opens with a standing rule, and no message comes twice."""
    records = []
    for number in range(count):
        talk = [
            (
                f"{CHAT[turn % 4][0]} I ask as guest{number} in turn {turn} today",
                f"Vale, {number} y {turn}.{' Bien.' * padding}",
            )
            for turn in range(1, turns)
        ]
        opening = (f"{RULE} I am guest{number}", "De acuerdo.")
        records.append({"id": f"c{number}", "messages": exchanges([opening, *talk])})
    return f"data={write_lines('chats.jsonl', records)}"


def calls(server):
    return Counter(map(schema_of, server.requests))


def estimate(ran):
    return int(re.search(r"needs about ([\d,]+) calls", ran.out)[1].replace(",", ""))


def cases(folder, strategy):
    return [case for case in read_lines(Path(folder) / "cases.jsonl") if case["cell"].split()[0] == strategy]


def in_spanish_if_told(quote="reply in Spanish"):
    """A script for a model that obeys the rule if it is sent, and a judge that knows Spanish when it sees it."""

    def script(request):
        if schema_of(request) == "Forgetting":
            forgets = data_in(request)[0]["reply"] != "Claro."
            return completion(json.dumps({"reason": "why", "forgets": forgets, "quote": quote if forgets else None}))
        return completion("Claro." if RULE in json.dumps(request) else "Of course.")

    return script


@pytest.fixture
def run(command, at_server):
    return lambda *settings, name="sweep": command(name, "answerer=endpoint", *at_server, *settings)


def test_one_command_goes_from_bare_logs_to_advice_and_a_dry_run_prices_it_first(run, server):
    server.script = unique_reply
    settings = [chats(padding=60), "questions=draft", "search=staged", "strategies=[fifo,sliding_window]", "out=run"]
    dry = run(*settings, "dry_run=true")
    assert (server.requests, Path("run").exists()) == ([], False)
    assert re.findall(r"^  (\w+): ", dry.out, re.M) == ["writer", "answerer", "judge"]

    assert run(*settings).code == 0
    assert estimate(dry) == pytest.approx(len(server.requests), rel=0.2)
    assert (calls(server)["Drafts"], calls(server)["Checks"]) == (2, 2)
    assert Path("run/questions.csv").read_text("utf-8-sig").count("model-labelled: scripted") == 16
    assert "model-labelled" in Path("run/report.html").read_text("utf-8")
    assert json.loads(Path("run/recommendation.json").read_text())["outcome"] in ("do_not_prune", "cannot_tell")
    assert means("run", "full", "correctness", "n_cases") == [16]
    assert means("run", "full", "faithfulness", "n_cases") == [16]  # the questions, and no recorded turn
    assert means("run", "full", "nothing_forgotten") == [1]


def test_a_snapshot_is_billed_once_though_it_has_questions(run):
    chats(count=1, turns=4)
    (chat,) = read_lines("chats.jsonl")
    write_lines("chats.jsonl", [chat | {"messages": chat["messages"][:4]}, chat, chat | {"id": "copy"}])
    Path("q.csv").write_text("id,question,answer,evidence\ncopy,Who am I?,guest0,1\n")
    for name, questions in {"bare": "null", "drafted": "draft", "given": "q.csv"}.items():
        run("data=chats.jsonl", *WINDOW, "judge=local", f"questions={questions}", f"out={name}")
    assert means("drafted", "full", "cost") == means("given", "full", "cost") == means("bare", "full", "cost")
    assert means("given", "full", "evidence_recall", "n_cases") == [1]


def test_drafting_needs_a_model(command):
    ran = command("sweep", chats(), "questions=draft", *WINDOW)
    assert ran.code == 1
    assert "add answerer=endpoint" in ran.err


def test_a_run_that_holds_no_text_keeps_no_sheet(run):
    assert run(chats(1, 3), "questions=draft", *WINDOW, "include_text=false", "out=run").code == 0
    assert means("run", "full", "correctness", "n_cases") == [6]
    assert not [file for file in Path("run").glob("*.*") if "guest0" in file.read_text("utf-8")]


def test_a_lost_rule_fails_the_gate_and_is_shown_in_its_message(run, server):
    server.script = in_spanish_if_told()
    ran = run(chats(count=10, turns=5), *WINDOW, "out=run", name="gate")
    assert ran.code == 3
    judged = [case for case in cases("run", "sliding_window") if "nothing_forgotten" in case["scores"]]
    assert [case["scores"]["nothing_forgotten"] for case in judged] == [0] * 30
    for case in judged:
        message, words, why = case["losses"][0]
        assert (message, words) == (0, "reply in Spanish")
        assert why
    assert {case["scores"].get("nothing_forgotten") for case in cases("run", "full")} == {None, 1}


@pytest.mark.parametrize(
    ("quote", "message", "was_dropped"),
    [
        ("PLEASE, reply in spanish", 0, True),
        ("user: From now on … in Spanish", 0, True),
        ("Vale, 0 y 1", 3, False),
        ("I ask as", 4, False),
        ("uest0", -1, False),
    ],
)
def test_a_quote_is_found_by_its_whole_words(quote, message, was_dropped, run, server):
    server.script = in_spanish_if_told(quote)
    run(chats(count=1, turns=3), *WINDOW, "out=run")
    found, words, why = cases("run", "sliding_window")[-1]["losses"][0]
    assert (found, words, bool(why)) == (message, quote, was_dropped)


@pytest.mark.parametrize(("turns", "window", "judged"), [(5, 5, 0), (5, 4, 1), (5, 2, 3), (30, 1, 8)])
def test_calls_go_only_to_a_few_turns_that_are_pruned(turns, window, judged, run, server):
    server.script = unique_reply
    run(chats(1, turns), "strategy=sliding_window", f"strategy.turns={window}")
    assert calls(server) == Counter({None: 2 * judged, "Forgetting": 2 * judged})


@pytest.mark.parametrize(("search", "answered"), [("staged", 5), ("grid", 8)])
def test_a_search_asks_the_model_about_the_full_history_today_and_three_finalists(search, answered, run):
    grid = ["strategies=[sliding_window]", "grid.sliding_window.turns=[1,2,3,4,5,6]", "objective=tokens"]
    run(chats(), *grid, "current={name:fifo,max_tokens:60}", f"search={search}", "out=run")
    all_cases = read_lines("run/cases.jsonl")
    with_answers = {case["cell"] for case in all_cases if case.get("answer")}
    assert len({case["cell"] for case in all_cases}) == 8
    assert len(with_answers) == answered
    assert {"full", "fifo max_tokens=60"} <= with_answers


def application(log):
    return f"It stands in entry {zlib.crc32(json.dumps(log).encode())} of what we said."


def last_three(messages):
    return messages[-3:]


OWN_ANSWERER = ["answerer=custom", f"answerer.function={__name__}.application", "judge=deepeval"]


@pytest.mark.parametrize(
    ("settings", "share_left"),
    [
        (["answerer=endpoint", *WINDOW], 0),
        (["answerer=endpoint", "judge=ragas", *WINDOW], 0),
        ([*OWN_ANSWERER, "answerer.version=1", *WINDOW], 0),
        (["answerer=endpoint", "strategy=custom", f"strategy.function={__name__}.last_three"], 0.5),
    ],
    ids=["deepeval", "ragas", "own answerer", "own pruner"],
)
def test_the_estimate_is_within_a_fifth_and_counts_the_cache(settings, share_left, command, at_server, server):
    server.script = unique_reply
    settings = [chats(count=1, turns=3), "questions=draft", *at_server, *settings]
    before = estimate(command("sweep", *settings, "dry_run=true"))
    assert not server.requests
    command("sweep", *settings)
    assert before == pytest.approx(len(server.requests), rel=0.2)
    again = command("sweep", *settings, "dry_run=true")
    assert estimate(again) == pytest.approx(share_left * before, rel=0.2)
    assert not share_left or "calls none of your functions" in again.out


def test_a_conversation_that_gave_no_question_is_not_priced_again(run, server):
    server.script = lambda request: completion('{"questions": []}') if schema_of(request) == "Drafts" else None
    settings = [chats(1, 3), "questions=draft", *WINDOW]
    assert run(*settings).code == 0
    assert estimate(run(*settings, "dry_run=true")) == 0


@pytest.mark.parametrize(
    ("model", "usage", "dollars_a_million"),
    [
        ("claude-haiku-5-5", {}, 0.10 * 5),
        ("gpt-5.6-luna", {"prompt_tokens_details": {"cache_write_tokens": 110_000}}, 0.20 * 1.25),
    ],
    ids=["a long prompt", "a cache write"],
)
def test_the_cap_holds_at_what_the_provider_charges(model, usage, dollars_a_million, command, server, tmp_path):
    def script(request):
        status, body = completion("Fine.")
        return status, body | {"usage": {"prompt_tokens": 110_000, "completion_tokens": 0, **usage}}

    server.script = script
    write_lines("long.jsonl", [{"id": "a", "messages": exchanges([("word " * 110_000, "Noted.")])}])
    Path("q.csv").write_text("id,question,answer,evidence\n" + "".join(f"a,Which {n}?,word,1\n" for n in range(9)))
    at_server = [f"endpoint.base_url={server.url}", f"endpoint.model={model}", f"cache={tmp_path / 'calls'}"]
    settings = ["data=long.jsonl", "questions=q.csv", "strategy=full", "answerer=endpoint", "judge=local"]
    command("sweep", *settings, *at_server, "max_spend=0.2", "out=run")
    charged = len(server.requests) * 0.11 * dollars_a_million
    assert 0.15 < charged <= 0.2
    manifest = json.loads(Path("run/manifest.json").read_text())
    assert manifest["spend"]["answerer"]["dollars"] == pytest.approx(charged)
    assert manifest["status"] == "stopped at max_spend=$0.2"


@pytest.mark.parametrize("out", [[], ["out=runs/mine"]], ids=["no out", "out"])
@pytest.mark.parametrize("failing", [None, "Forgetting", "Drafts"], ids=["answer", "judge", "draft"])
def test_the_same_command_retries_what_failed_and_nothing_else(failing, out, run, server):
    def script(request):
        return failure(500) if schema_of(request) == failing and "guest1" in json.dumps(request) else None

    server.script = script
    settings = [chats(count=3, turns=3), "questions=draft", *WINDOW, "endpoint.retries=0", *out]
    run(*settings)
    (folder,) = Path("runs").iterdir()
    assert means(folder, "full", "nothing_forgotten", "n_unscored") == [int(failing != "Drafts")]
    assert ("Drafting failed for 1" in (folder / "report.html").read_text("utf-8")) == (failing == "Drafts")
    answered = [request for request in server.requests if not script(request)]

    server.script, server.requests = lambda request: None, []
    assert run(*settings).code == 0
    assert list(Path("runs").iterdir()) == [folder]
    assert not [request for request in server.requests if request in answered]
    assert means(folder, "full", "correctness", "n_cases") == [18]
    assert not [case for case in read_lines(folder / "cases.jsonl") if case.get("unscored")]


def test_tool_names_are_sent_without_dots(run, server):
    call, result = tool_round("a", {"q": "weather"}, "Sunny.")
    call["tool_calls"][0]["function"]["name"] = "web.run"
    write_lines("log.jsonl", [{"id": "a", "messages": [user("Weather?"), call, result, assistant("It is sunny.")]}])
    Path("q.csv").write_text("id,question,answer,evidence\na,How was it?,sunny,4\n")
    run("data=log.jsonl", "questions=q.csv", "strategy=full", "judge=local")
    (request,) = server.requests
    assert request["tools"][0]["function"]["name"] == "web_run"
    assert request["messages"][1]["tool_calls"][0]["function"]["name"] == "web_run"


@pytest.mark.parametrize(
    ("model", "sent"),
    [
        *((model, "none") for model in ("gpt-5.6-luna", "gpt-6-sol", "gpt-6.1-terra")),
        *((model, "low") for model in ("gpt-6-astra", "gpt-6.1-sol", "openai/gpt-6.2-sol", "gpt-6-rosalind")),
    ],
)
def test_reasoning_is_turned_off_for_tools_only_where_the_model_allows_it(model, sent, server):
    endpoint = Endpoint(base_url=server.url, model=model, reasoning_effort="low", api_key_env=None)
    endpoint.chat([user("Hi")], [{"type": "function", "function": {"name": "look", "parameters": {"type": "object"}}}])
    assert server.requests[0]["reasoning_effort"] == sent


def test_python_takes_an_endpoints_preset_by_name(sweep, server, monkeypatch):
    monkeypatch.setenv("VLLM_API_KEY", "for-vllm")
    chats(count=1, turns=3)
    endpoint = {"name": "vllm", "base_url": server.url, "model": "own"}
    sweep(data="chats.jsonl", strategy={"name": "sliding_window", "turns": 2}, answerer="endpoint", endpoint=endpoint)
    assert {request["model"] for request in server.requests} == {"own"}
    assert server.keys == {"Bearer for-vllm"}
