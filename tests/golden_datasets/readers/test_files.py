import json
import subprocess
import sys

import pandas as pd
import pytest

from golden_datasets import load
from prunebench.errors import InputError
from prunebench.formats import read_history
from strategies import prune
from tests.helpers import assistant, exchanges, public, user, write_lines

SAID = [("Where is order A-17, please?", "In Leeds."), ("Thanks; when is it due?", "On Friday.")]
TEXTS = [text for pair in SAID for text in pair]
ROLES = ["user", "assistant"] * 2
LOGS = {
    "openai": exchanges(SAID),
    "responses": [
        {"role": r, "content": [{"type": "input_text", "text": t}]} for r, t in zip(ROLES, TEXTS, strict=True)
    ],
    "anthropic": {"system": "Be brief.", "max_tokens": 9, "messages": exchanges(SAID)},
    "sharegpt": {"conversations": [{"from": r, "value": t} for r, t in zip(["human", "gpt"] * 2, TEXTS, strict=True)]},
    "langchain": [{"type": r, "data": {"content": t}} for r, t in zip(["human", "ai"] * 2, TEXTS, strict=True)],
    "pairs": [{"user": asked, "assistant": replied} for asked, replied in SAID],
    "speakers": [{"speaker": r, "message": t} for r, t in zip(["Ann", "Bo"] * 2, TEXTS, strict=True)],
}


def said(data, **options):
    return [[(m.role, m.text) for m in conversation.history.messages] for conversation in load(data, **options)]


EXPECTED = [list(zip(ROLES, TEXTS, strict=True))]


@pytest.mark.parametrize("name", LOGS)
def test_each_format_is_told_by_structure_and_comes_back_whole(name, command, tmp_path):
    (tmp_path / "log.json").write_text(json.dumps(LOGS[name], indent=1))
    assert read_history(LOGS[name]).format.name == name
    assert said("log.json") == EXPECTED
    assert json.loads(command("prune", "data=log.json", "strategy=full").out) == LOGS[name]
    last_turn = json.dumps(prune(LOGS[name], "sliding_window", turns=1))
    assert "when is it due" in last_turn
    assert "Leeds" in json.dumps(LOGS[name])
    assert "Leeds" not in last_turn


@pytest.mark.parametrize(
    "text",
    [
        'role,content\nuser,"{}"\nassistant,{}\nuser,{}\nassistant,{}\n',
        '\ufeffChat export\r\n\r\nRole;Content\r\nUSER;{}\r\n;\r\nAssistant;{}\r\nUser;"{}"\r\nassistant;{}\r\n',
        "Speaker\tMessage\nCustomer\t{}\nAgent\t{}\n\nCustomer\t{}\nAgent\t{}\n",
        'user,assistant\n"{}",{}\n{},{}\n',
        'turn,role,text\n4,assistant,{3}\n1,user,"{0}"\n3,user,{2}\n2,assistant,{1}\n',
    ],
)
def test_tables_as_people_save_them(text, tmp_path):
    (tmp_path / "log.csv").write_text(text.format(*TEXTS), "utf-8", newline="")
    assert said(tmp_path / "log.csv") == EXPECTED


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_document_named_as_json_lines(indent, tmp_path):
    (tmp_path / "log.jsonl").write_text(json.dumps([{"messages": exchanges(SAID)}] * 2, indent=indent))
    assert said(tmp_path / "log.jsonl") == EXPECTED * 2


def test_a_pipe_is_refused_since_it_can_be_read_only_once(cache):
    job = [sys.executable, "-m", "runners.prune", "data=/dev/stdin", "strategy=full", f"cache={cache}"]
    ran = subprocess.run(job, input=json.dumps(LOGS["openai"]), capture_output=True, text=True)
    assert ran.returncode == 1
    assert "is a pipe" in ran.stderr


def test_parquet_a_folder_and_datasets(tmp_path):
    rows = [{"conversation_id": id, **message} for id in "ab" for message in exchanges(SAID)]
    pd.DataFrame(rows).to_parquet(tmp_path / "train.parquet")
    assert said(f"hf:{tmp_path}") == said(tmp_path / "train.parquet") == EXPECTED * 2
    write_lines(tmp_path / "more.jsonl", [{"run": {"steps": exchanges(SAID)}}])
    assert said(tmp_path) == EXPECTED * 3


def test_two_lists_of_messages_need_a_key(tmp_path):
    path = write_lines(tmp_path / "log.jsonl", [{"chosen": exchanges(SAID), "rejected": exchanges(SAID[:1])}])
    with pytest.raises(InputError, match="messages_key="):
        load(path)
    assert said(path, messages_key="chosen") == EXPECTED


def test_an_ambiguous_date_is_not_guessed(tmp_path):
    (tmp_path / "log.csv").write_text("role,content,time\nuser,Hi,01/02/2026 09:00\nassistant,Hello,01/02/2026 09:01\n")
    with pytest.raises(InputError, match=r"line 2.*day_first"):
        load(tmp_path / "log.csv")
    times = [load(tmp_path / "log.csv", day_first=choice)[0].history.messages[0].time for choice in (True, False)]
    assert times[0] - times[1] == 30 * 86400


def test_longmemeval(tmp_path):
    session = [user("I ran 5 km.", has_answer=True), assistant("Good.")]
    item = {
        "question": "How far?",
        "answer": 5,
        "haystack_dates": ["2023/05/20 (Sat) 02:21"],
        "haystack_sessions": [session],
    }
    path = write_lines(tmp_path / "set.jsonl", [{**item, "question_id": "a"}, {**item, "question_id": "b_abs"}])
    asked, unanswerable = (conversation.probes[0] for conversation in load(path))
    assert (asked.references, asked.evidence, unanswerable.answerable) == (("5",), (0,), False)


def test_a_bad_record_stops_the_run_or_is_listed(command, tmp_path):
    good = json.dumps({"messages": exchanges(SAID)})
    (tmp_path / "logs.jsonl").write_text(
        f'{good}\n{{"messages": [{{"role": "wizard", "content": "x"}}]}}\n{{"mess\n{good}\n'
    )
    stopped = command("sweep", "data=logs.jsonl", "answerer=none")
    assert stopped.code == 1
    assert "logs.jsonl, line 2: message 1: field 'role'" in stopped.err
    skipped = command("prune", "data=logs.jsonl", "strategy=full", "on_error=skip")
    assert "skipped 2 bad records" in skipped.err
    assert "line 3" in skipped.err
    assert len(skipped.out.splitlines()) == 2


@pytest.mark.parametrize("content", ["[" * 200 + "]" * 200, "[" * 100_000, json.dumps("x" * 33_000_000)], ids=len)
def test_input_past_a_limit_is_refused(content, tmp_path):
    (tmp_path / "log.jsonl").write_text(f'[{{"role": "user", "content": {content}}}]\n')
    with pytest.raises(InputError, match=r"line 1.*limit"):
        load(tmp_path / "log.jsonl")


def test_sgd_state_is_its_own_slot_values():
    record = json.loads(public("sgd/dialogues_034.json").read_text("utf-8"))[0]
    frames = [frame for turn in record["turns"] for frame in turn["frames"] if "state" in frame]
    slots = {tuple(values) for frame in frames for values in frame["state"]["slot_values"].values()}
    state = {
        spellings for probe in load(public("sgd/dialogues_034.json"), limit=1)[0].probes for spellings in probe.state
    }
    assert state
    assert state <= slots
