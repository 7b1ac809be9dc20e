"""Chats that state a few locker numbers among small talk, with a sheet that asks for them."""

import csv

from tests.helpers import CHAT, exchanges, write_lines

OWNERS = ("red", "blue", "green", "black")
HEADER = ("conversation id", "question", "expected answer", "evidence")


def chat(number, before=0, after=6):
    """The facts stand after `before` turns of small talk, and `after` turns follow them."""
    facts = [(f"The {owner} locker is number {code(number, owner)}.", "Noted.") for owner in OWNERS]
    talk = [(f"{CHAT[turn % 4][0]} ({number}.{turn})", CHAT[turn % 4][1]) for turn in range(before + after)]
    messages = exchanges([*talk[:before], *facts, *talk[before:]])
    return {"id": f"c{number}", "messages": [{"role": "system", "content": "Be brief."}, *messages]}


def code(number, owner):
    return str(1000 * (1 + OWNERS.index(owner)) + number)


def rows(chats):
    found = []
    for each in chats:
        for owner in OWNERS:
            answer = code(int(each["id"][1:]), owner)
            place = next(n for n, message in enumerate(each["messages"], 1) if answer in message["content"])
            found.append([each["id"], f"What number is the {owner} locker?", answer, place])
    return found


def saved(chats, sheet=None):
    """The settings that read them."""
    write_lines("chats.jsonl", chats)
    with open("questions.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([HEADER, *(rows(chats) if sheet is None else sheet)])
    return {"data": "chats.jsonl", "questions": "questions.csv"}


def lockers(count, before=0, after=6):
    return saved([chat(number, before, after) for number in range(count)])


def window(turns):
    return {"name": "sliding_window", "turns": turns}
