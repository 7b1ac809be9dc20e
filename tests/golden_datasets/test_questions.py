import datetime
from pathlib import Path

import openpyxl
import pytest

from golden_datasets import load
from prunebench.errors import InputError
from tests.helpers import assistant, means, small_talk, user, write_lines

HEADER = "Conversation ID,Question,Expected answer"


@pytest.fixture(autouse=True)
def chats(command):
    said = [user("My order is A-17, due on 14 July."), assistant("Noted."), *small_talk(3)]
    write_lines("chats.jsonl", [{"id": id, "messages": said} for id in ("Chat-1", 2)])


def probes(text):
    Path("questions.csv").write_text(text)
    return [
        (c.id, p.position, p.references, p.evidence)
        for c in load("chats.jsonl", questions="questions.csv")
        for p in c.probes
    ]


def test_a_question_is_asked_at_the_end_and_its_evidence_is_found():
    assert probes(f"Our questions\n\n{HEADER}\nchat-1,Which order?,A-17\n,,\n".replace(",", ";")) == [
        ("Chat-1", 8, ("A-17",), (0,))
    ]


def test_evidence_kind_and_place_are_optional_columns():
    rows = '2,Which order?,A-17,"1, 2",early,4\n2,When?,14 July,due on 14 July,,\n2,Which shop?,,,unanswerable,'
    found = probes(f"{HEADER},Evidence,Kind,After message\n{rows}")
    assert found == [("2", 4, ("A-17",), (0, 1)), ("2", 8, ("14 July",), (0,)), ("2", 8, (), ())]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("chat-9,Which order?,A-17,", "line 2: no conversation has the id chat-9"),
        ("2,Which order?,,", "line 2: the expected answer is empty"),
        ("2,Which order?,A-17,40", "line 2: the evidence '40' is in no message"),
    ],
)
def test_a_mistake_is_named(row, message):
    with pytest.raises(InputError, match=message):
        probes(f"{HEADER},evidence\n{row}")


def test_a_workbook_gives_cells_as_they_were_shown():
    book = openpyxl.Workbook()
    for row in (["Questions"], HEADER.split(","), [2, "When is it due?", datetime.datetime(2026, 7, 14)]):
        book.active.append(row)
    book.active["C3"].number_format = "d-mmm"
    book.save("questions.xlsx")
    (probe,) = load("chats.jsonl", questions=Path("questions.xlsx"))[1].probes
    assert (probe.references, probe.evidence) == (("14-Jul",), (0,))


def test_it_serves_the_sweep_the_gate_and_golden(command):
    probes(f"{HEADER}\n2,Which order?,A-17")
    job = ["data=chats.jsonl", "questions=questions.csv"]
    window = ["strategy=sliding_window", "strategy.turns=2", "answerer=none"]
    command("sweep", *job, *window, "out=run")
    assert means("run", "sliding_window", "evidence_recall") == [0]
    assert command("gate", *job, *window, "rule=point").code == 3
    command("golden", *job, "out=golden.jsonl")
    assert '"question": "Which order?", "reference": "A-17", "evidence": ["m1"]' in Path("golden.jsonl").read_text()
