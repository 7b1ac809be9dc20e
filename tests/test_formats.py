import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from golden_datasets import load
from prunebench.errors import InputError
from prunebench.formats import read_history
from prunebench.formats.validity import blame, input_faults
from prunebench.history.pruned import Pruned
from strategies import prune
from tests.helpers import CASES, assistant, exchanges, public, read_lines, tool_round, user, write_lines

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
    assert read_history(LOGS[name]).format.name == name and said("log.json") == EXPECTED
    assert json.loads(command("prune", "data=log.json", "strategy=full").out) == LOGS[name]
    last_turn = json.dumps(prune(LOGS[name], "sliding_window", turns=1))
    assert "when is it due" in last_turn and "Leeds" in json.dumps(LOGS[name]) and "Leeds" not in last_turn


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
    assert ran.returncode == 1 and "is a pipe" in ran.stderr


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
    assert stopped.code == 1 and "logs.jsonl, line 2: message 1: field 'role'" in stopped.err
    skipped = command("prune", "data=logs.jsonl", "strategy=full", "on_error=skip")
    assert "skipped 2 bad records" in skipped.err and "line 3" in skipped.err and len(skipped.out.splitlines()) == 2


@pytest.mark.parametrize("content", ["[" * 200 + "]" * 200, "[" * 100_000, json.dumps("x" * 33_000_000)], ids=len)
def test_input_past_a_limit_is_refused(content, tmp_path):
    (tmp_path / "log.jsonl").write_text(f'[{{"role": "user", "content": {content}}}]\n')
    with pytest.raises(InputError, match=r"line 1.*limit"):
        load(tmp_path / "log.jsonl")


def test_tokens_cover_tools_images_and_other_scripts(models):
    def size(log):
        return models.tokenizer.of_history(read_history(log))

    assert size([user("Hello world")]) == 6
    assert size([user("안녕하세요")]) > 14
    assert size([user([{"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 9000}}])]) == 769
    assert size({"messages": [user("Hello world")], "tools": [{"name": "a", "description": "word " * 50}]}) > 56
    assert size([user("Hi"), *tool_round("a", {"text": "word " * 50}, "ok")]) > 60


@pytest.mark.parametrize(
    ("case", "drop", "rule"),
    [
        ("tool_pair", lambda m: m.calls, "orphaned_tool_result"),
        ("parallel_tools", lambda m: m.results, "unanswered_tool_call"),
        ("bedrock_converse", lambda m: m.text.startswith("Where is"), "first_not_user"),
        ("gemini_contents", lambda m: m.calls, "orphaned_tool_result"),
        ("ai_sdk_parts", lambda m: m.results, "unanswered_tool_call"),
        ("server_tool_split", lambda m: m.calls or m.results, "split_blocks"),
        ("compaction_block", lambda m: m.compaction, "lost_compaction"),
        ("chained_output", lambda m: m.results, "lost_chained_output"),
        ("anthropic_thinking_loop", lambda m: m.thinking is not None, "thinking_changed"),
        ("responses_reasoning", lambda m: m.binds_next, "missing_reasoning"),
        ("responses_reasoning", lambda m: m.calls or m.results, "lone_reasoning"),
    ],
)
def test_the_checker_names_the_broken_rule(case, drop, rule):
    history = read_history(CASES[case])
    order = np.array([index for index, message in enumerate(history.messages) if not drop(message)])
    assert not input_faults(history)
    assert rule in {fault.rule for fault in blame(Pruned(history, order, np.zeros(len(history))))[0]}


def test_a_fault_of_the_input_is_the_inputs(command):
    write_lines(
        "log.jsonl", [[user("Hi"), tool_round("a", {}, "ok")[1], assistant("Hello"), user("Bye"), assistant("Bye")]]
    )
    assert "the fault is the input's" in command("prune", "data=log.jsonl", "strategy=full").err
    assert command("sweep", "data=log.jsonl", "answerer=none", "strategy=full", "out=run").code == 0
    assert ["fault of the input" in case["unscored"]["valid"] for case in read_lines("run/cases.jsonl")] == [True, True]


@pytest.mark.parametrize(
    "path", ["tau-bench/gpt-4o-airline.json", "sharegpt/glaive_toolcall_en_demo.json", "sgd/dialogues_034.json"]
)
def test_public_logs_come_back_equal(path, command):
    printed = command("prune", f"data={public(path)}", "strategy=full").out
    assert [json.loads(line) for line in printed.split("\n") if line] == json.loads(public(path).read_text("utf-8"))


def test_requests_that_providers_accepted_are_valid_and_unchanged():
    paths = list(public("provider-requests").rglob("*.json"))
    assert paths
    for path in paths:
        body = json.loads(path.read_text("utf-8"))
        assert prune(body, "full") == body and not input_faults(read_history(body))


def test_sgd_state_is_its_own_slot_values():
    record = json.loads(public("sgd/dialogues_034.json").read_text("utf-8"))[0]
    frames = [frame for turn in record["turns"] for frame in turn["frames"] if "state" in frame]
    slots = {tuple(values) for frame in frames for values in frame["state"]["slot_values"].values()}
    state = {
        spellings for probe in load(public("sgd/dialogues_034.json"), limit=1)[0].probes for spellings in probe.state
    }
    assert state and state <= slots
