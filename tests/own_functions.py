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
