"""Logs of calls in which a request is more than the one before it and a new turn."""

from pathlib import Path

import pytest

from golden_datasets import Source
from prunebench.history.tokens import Tokenizer
from tests.helpers import CHAT, assistant, means, user, write_lines

TURNS = 12


def log_of_calls(system=lambda turn: "Be helpful.", wrap=lambda turn, words: words, usage=False):
    records, history, count = [], [], Tokenizer().count
    for turn in range(TURNS):
        words = f"Question {turn}. {CHAT[turn % 4][0]}" if turn else "My locker is number 412."
        reply = assistant(f"Answer {turn}. " + f"{CHAT[turn % 4][1]} " * 50)
        sent = [{"role": "system", "content": system(turn)}, *history, user(wrap(turn, words))]
        response = {"model": "gpt-4.1", "choices": [{"index": 0, "finish_reason": "stop", "message": reply}]}
        if usage:
            prompt = sum(count(message["content"]) + 4 for message in sent)
            response["usage"] = {"prompt_tokens": prompt, "completion_tokens": count(reply["content"])}
        request = {"model": "gpt-4.1", "messages": sent}
        time = f"2026-05-04T10:{turn:02}:00Z"
        records.append({"session_id": "s1", "timestamp": time, "request": request, "response": response})
        history += [user(words), reply]
    return write_lines("calls.jsonl", records)


def with_documents(turn, words):
    return f"<passages>\n{f'Section {turn} of the handbook covers the house. ' * 30}\n</passages>\n{words}"


def test_a_question_is_asked_at_the_end_of_a_chat_whose_newest_turn_carries_documents(sweep):
    Path("q.csv").write_text("conversation id,question,expected answer\ns1,What number is my locker?,412\n")
    data = log_of_calls(wrap=with_documents)
    asked = [probe for each in Source(data=data, questions="q.csv").conversations() for probe in each.probes]
    assert [probe.position for probe in asked] == [1 + 2 * TURNS]
    sweep(data=data, questions="q.csv", strategy={"name": "sliding_window", "turns": 4}, out="run")
    assert means("run", "sliding_window", "evidence_recall") == [0]


def test_such_a_chat_is_drafted_once_and_whole(command, at_server, server):
    data = log_of_calls(wrap=with_documents)
    command("golden", f"data={data}", "out=q.csv", "answerer=endpoint", *at_server)
    assert len(server.requests) == 2
    asked = [probe for each in Source(data=data, questions="q.csv").conversations() for probe in each.probes]
    assert {probe.position for probe in asked} == {1 + 2 * TURNS}


@pytest.mark.parametrize("has_documents", [True, False])
def test_the_line_to_paste_passes_the_question_where_there_are_documents(has_documents, command):
    Path("q.csv").write_text("conversation id,question,expected answer,evidence\ns1,What did you say?,Answer 11,25\n")
    data = log_of_calls(wrap=with_documents) if has_documents else log_of_calls()
    settings = ["questions=q.csv", "strategy=top_k", "strategy.top_k=3", "answerer=none", "context_limit=3000"]
    shown = command("sweep", f"data={data}", *settings).out
    assert "prune(" in shown
    assert ("query=question" in shown) == has_documents


def test_the_replay_prunes_for_the_users_own_words(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    steps = [step for each in Source(data=log_of_calls(wrap=with_documents)).conversations() for step in each.steps]
    assert [step.query for step in steps if step.billed][:2] == [
        "My locker is number 412.",
        f"Question 1. {CHAT[1][0]}",
    ]


@pytest.mark.parametrize("usage", [True, False])
def test_a_system_prompt_that_changes_on_every_call_leaves_no_cache_to_lose(usage, sweep):
    data = log_of_calls(system=lambda turn: f"Recalled for this turn: memory {turn}.", usage=usage)
    sweep(data=data, strategy={"name": "sliding_window", "turns": 4}, out="changing")
    sweep(data=log_of_calls(), strategy={"name": "sliding_window", "turns": 4}, out="steady")
    assert means("changing", "sliding_window", "cost_ratio")[0] == pytest.approx(0.7, abs=0.07)
    assert means("steady", "sliding_window", "cost_ratio")[0] > 1
