import json
from pathlib import Path

import pytest
import zstandard

from tests.helpers import small_talk, write_lines

pytestmark = pytest.mark.usefixtures("command")


@pytest.mark.parametrize("name", ["a.csv.zst", "a.jsonl.zst"])
def test_limits_count_unpacked_bytes(name, command):
    with zstandard.open(name, "wb") as file:
        for _ in range(300):
            file.write(b"\n" * 10**6)
    assert "unpacks to over the limit" in command("describe", f"data={name}").err


def test_an_id_with_half_an_emoji_gets_its_report(command):
    write_lines("log.jsonl", [{"id": "c\ud83d", "messages": small_talk(3)}])
    assert command("sweep", "data=log.jsonl", "answerer=none", "strategy=fifo").code == 0


def test_a_logs_control_characters_do_not_reach_the_terminal(command):
    write_lines("named.jsonl", [{"model": "m\x1b[2J", "messages": small_talk(1)}])
    Path("broken.jsonl").write_text(json.dumps({"\x1b[2J": 1}))
    for ran in (command("describe", "data=named.jsonl"), command("describe", "data=broken.jsonl")):
        assert "?[2J" in ran.out + ran.err
        assert "\x1b" not in ran.out + ran.err
