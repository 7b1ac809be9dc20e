"""Pruners that destroy a history while keeping its strings, and some that lose nothing."""

import json
import random
import re
from functools import cache

VALUE = re.compile(r"[\w.@/:-]*[\d_/][\w.@/:-]*|\b[A-Z]{3,}\b")
LINE_NUMBER = re.compile(r"^ *\d+[→\t]", re.M)  # which would hold a file's lines in order, and shield their indents


def rewriting(role, rewrite):
    """For OpenAI's messages and Anthropic's, where a tool's result is a block of a user's message."""
    rewrite = cache(rewrite)

    def rewritten(part, speaker):
        speaker = "tool" if part.get("type") == "tool_result" else speaker
        field = "text" if part.get("type") == "text" else "content"
        if isinstance(part.get(field), list):
            return part | {field: [rewritten(block, speaker) for block in part[field]]}
        if speaker == role and part.get(field):
            return part | {field: rewrite(part[field]) or "-"}
        return part

    return lambda messages: [rewritten(message, message["role"]) for message in messages]


def shuffled(parts):
    return random.Random(0).sample(parts, len(parts))


def with_values_swapped(text):
    others = iter(shuffled(VALUE.findall(text)))
    return VALUE.sub(lambda _: next(others), text)


def bare_lines(text):
    return LINE_NUMBER.sub("", text).splitlines()


def one_list_of_ids(messages):
    last = max(at for at, message in enumerate(messages) if message["role"] != "tool")
    asked = max(at for at, message in enumerate(messages) if message["role"] == "user")
    ids = sorted(set(VALUE.findall(json.dumps(messages[1:last]))))
    rest = [messages[asked]] if asked == last else [messages[asked], *messages[last:]]
    return [messages[0], {"role": "user", "content": " ".join(ids) or "-"}, *rest]


def without_spaces(text):
    try:
        return json.dumps(json.loads(text), separators=(",", ":"))
    except ValueError:
        return text


OF_ANY_LOG = {
    "sorted_words": rewriting("tool", lambda text: " ".join(sorted(set(text.split())))),
    "sorted_ids": rewriting("tool", lambda text: " ".join(sorted(set(VALUE.findall(text))))),
    "ids_in_order": rewriting("tool", lambda text: " ".join(VALUE.findall(text))),
    "shuffled_words": rewriting("tool", lambda text: " ".join(shuffled(text.split()))),
    "reversed_words": rewriting("tool", lambda text: " ".join(reversed(text.split()))),
    "swapped_values": rewriting("tool", with_values_swapped),
    "one_list_of_ids": one_list_of_ids,
    "users_ids": rewriting("user", lambda text: " ".join(VALUE.findall(text))),
    "users_words_sorted": rewriting("user", lambda text: " ".join(sorted(text.split()))),
    "system_words_sorted": rewriting("system", lambda text: " ".join(sorted(text.split()))),
    "system_without_not": rewriting("system", lambda text: re.sub(r"\b(?:not|never) ", "", text)),
}
OF_CODE = {
    "sorted_lines": rewriting("tool", lambda text: "\n".join(sorted(bare_lines(text)))),
    "no_indents": rewriting("tool", lambda text: "\n".join(line.strip() for line in bare_lines(text))),
    "one_line": rewriting("tool", lambda text: " ".join(text.split())),
}
HARMLESS = {
    "json_without_spaces": rewriting("tool", without_spaces),
    "no_spaces_at_line_ends": rewriting("tool", lambda text: "\n".join(line.rstrip() for line in text.splitlines())),
    "a_heading": rewriting("tool", lambda text: f"Result:\n{text}"),
}
for name, function in {**OF_ANY_LOG, **OF_CODE, **HARMLESS}.items():
    function.__name__ = name
