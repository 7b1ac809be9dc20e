import json
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest

ROOT = Path(__file__).parent.parent
CASES = {path.stem: json.loads(path.read_text("utf-8")) for path in sorted((ROOT / "tests/cases").glob("*.json"))}
FACTS = [
    ("My dog is called {}.", "What is my dog called?", ["Biscuit", "Pepper", "Mango", "Otis", "Juno", "Waffle"]),
    ("I live in {}.", "Which city do I live in?", ["Lisbon", "Oslo", "Leeds", "Turin", "Ghent", "Porto"]),
]
CHAT = [
    ("Will it rain on Sunday?", "Showers are likely in the afternoon."),
    ("How long should rice boil?", "About twelve minutes, with the lid on."),
    ("Is the library open late?", "Until eight on Thursdays."),
    ("Should I water the cactus?", "Only when the soil is bone dry."),
]


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def said(self):
        """The output as one line, since the terminal wraps it."""
        return " ".join(self.out.split())


def public(path):
    found = ROOT.parent / "shared/data" / path
    if not found.exists():
        pytest.skip(f"the public data set {path} is not beside this checkout")
    return found


def user(text, **fields):
    return {"role": "user", "content": text, **fields}


def assistant(text, **fields):
    return {"role": "assistant", "content": text, **fields}


def exchanges(pairs):
    return [message for asked, replied in pairs for message in (user(asked), assistant(replied))]


def tool_round(id, arguments, result):
    call = {"id": id, "type": "function", "function": {"name": "look_up", "arguments": json.dumps(arguments)}}
    return [assistant(None, tool_calls=[call]), {"role": "tool", "tool_call_id": id, "content": result}]


def write_lines(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    return Path(path)


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]


def small_set(path, conversations=6):
    """Each conversation states two facts, chats, and is then asked for them."""
    lines = []
    for number in range(conversations):
        facts = [(fact.format(values[number % 6]), "Noted.") for fact, _, values in FACTS]
        messages = [{"role": "system", "content": "Be brief."}, *exchanges([*facts, *CHAT])]
        messages[2] = assistant(f"Noted, no. {number}.") if number >= 6 else messages[2]  # copies would count as one
        lines.append({"prunebench_golden": 1, "conversation": f"c{number}"})
        lines += [{"id": index, "message": message} for index, message in enumerate(messages)]
        lines += [
            {"probe": f"p{n}", "question": question, "reference": values[number % 6], "evidence": [1 + 2 * n]}
            for n, (_, question, values) in enumerate(FACTS)
        ]
    return write_lines(path, lines)


def summary(folder):
    """Without the timings, which no two runs share."""
    table = pd.read_csv(Path(folder) / "summary.csv")
    return table[table.metric != "prune_ms"].reset_index(drop=True)


def means(folder, strategy, metric, column="mean"):
    table = summary(folder)
    return table[(table.strategy == strategy) & (table.metric == metric)][column].tolist()


def agent_run(steps, seed=0, lines=120):
    """It reads a file at each step, and at every fourth it edits the one before, quoting two lines."""
    messages = [{"role": "system", "content": "You are a coding agent."}, user(f"Fix ticket T-{seed}.")]
    for step in range(steps):

        def source(number):
            return [f"total_{seed}_{number} = total + price * count  # row {row}" for row in range(lines)]

        path = f"src/part_{step}.py"
        if step % 4 == 3:
            edit = {"path": f"src/part_{step - 1}.py", "old": "\n".join(source(step - 1)[:2])}
            messages += tool_round(f"c{step}", edit, "Edited.")
        else:
            messages += tool_round(
                f"c{step}", {"path": path}, "\n".join([*source(step), f"see src/part_{step + 1}.py"])
            )
    return [*messages, assistant("Fixed.")]


def golden_set(path, conversations):
    """Each conversation is its messages and its probes. A message's id is its index."""
    lines = []
    for number, (messages, probes) in enumerate(conversations):
        lines.append({"prunebench_golden": 1, "conversation": f"c{number}"})
        lines += [{"id": index, "message": message} for index, message in enumerate(messages)]
        lines += [{"probe": f"p{index}", **probe} for index, probe in enumerate(probes)]
    return write_lines(path, lines)


def small_talk(turns):
    return exchanges(CHAT[turn % len(CHAT)] for turn in range(turns))
