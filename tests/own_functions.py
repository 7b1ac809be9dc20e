"""What a user might name in strategy.function or answerer.function."""


def last_three(messages):
    return messages[-3:]


def unchanged(messages):
    return [dict(message) for message in messages]


def raises(messages):
    raise KeyError("no such thing")


def rubbish(messages):
    return 42


def first_words(messages):
    said = [message["content"] for message in messages[:-1] if message["role"] == "user"]
    return said[0] if said else "I don't know."


def last(messages, count=3, skip=()):
    return messages[-count:]


def spaced(messages):
    return [message | {"content": f" {message['content']}"} for message in messages]


def blanked(messages):
    return [message | {"content": ""} for message in messages[:-1]] + messages[-1:]


def without_system(messages):
    return [message for message in messages if message["role"] != "system"]


def raises_on_requests(messages):
    """The probes of the small set come after its thirteenth message."""
    if len(messages) == 6:
        raise KeyError("not this one")
    return messages


def stamped(messages):
    """It changes the start of every request."""
    return [messages[0] | {"content": f"{len(messages)} {messages[0]['content']}"}, *messages[1:]]


def every_other(messages):
    return messages[1::2] + messages[-1:] * (len(messages) % 2)


def flattened(messages):
    """Tool results as plain strings, and calls with only the fields that it knows."""
    plain = [m | {"content": "cleared"} if m.get("role") == "tool" else m for m in messages]
    return [
        m | {"parts": [{k: v for k, v in part.items() if k != "thoughtSignature"} for part in m["parts"]]}
        if "parts" in m
        else m
        for m in plain
    ]
