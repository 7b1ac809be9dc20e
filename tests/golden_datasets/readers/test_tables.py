import csv
import json
from pathlib import Path

import pytest

import prunebench
from golden_datasets import load
from prunebench.errors import InputError
from tests.helpers import ROOT, user

pytestmark = pytest.mark.usefixtures("command")
LOGS = ROOT / "tests/logs"


@pytest.mark.parametrize("name", ["order_number.csv", "past_midnight.csv", "zone_names.csv", "newest_first.jsonl"])
def test_rows_come_in_their_order(name):
    (found,) = load(LOGS / "tables" / name)
    assert [m.text.partition(":")[0] for m in found.history.messages] == ["first", "second", "third", "fourth"]


def test_a_guess_at_a_column_is_checked():
    assert len(load(LOGS / "tables/ticket_id.csv")) == 2
    assert prunebench.describe(LOGS / "tables/message_number.csv")["columns"]["content"] == "text"
    with pytest.raises(InputError, match="line 4"):
        load(LOGS / "tables/missing_id.jsonl")
    Path("odd.csv").write_text(
        (LOGS / "tables/ticket_id.csv").read_text().replace("ticket_id", "Ref").replace("content", "Said")
    )
    with pytest.raises(InputError, match=r"columns\.conversation"):
        load("odd.csv", columns={"content": "Said"})
    assert len(load("odd.csv", columns={"content": "Said", "conversation": "Ref"})) == 2


def test_limits_hold_around_the_messages_and_inside_a_cell():
    deep = json.loads("[" * 150 + "]" * 150)
    for field, value in (("tools", deep), ("system", "x" * 33_000_000)):
        with pytest.raises(InputError, match=f"'{field}' .*limit"):
            load([{field: value, "messages": [user("Hi")]}])
    with open("deep.csv", "w", newline="") as file:
        csv.writer(file).writerows([["role", "content", "tool_calls"], ["assistant", "", "[" * 100_000]])
    with pytest.raises(InputError, match=r"line 2.*limit"):
        load("deep.csv")
