import pytest

from tests.helpers import assistant, means, user, write_lines


def words(count):
    """A text that takes `count` tokens as a message."""
    return " ".join(["a"] * (count - 4))


# Three requests. Each user message has 1,000 tokens, and each reply 100.
# With no pruning they send 1,000, 2,100 and 3,200 tokens. The first is under the cache's minimum of 1,024.
ON_PAPER = [
    # 1,000 plain; 2,100 written at 1.25; 2,100 read at 0.1 and 1,100 written
    ("anthropic", 1, 1000 + 2625 + 210 + 1375),
    # the same with ten minutes between messages, so the cache has expired
    ("anthropic", 10, 1000 + 2625 + 4000),
    # writes at 2, and the cache lasts an hour
    ("anthropic_hour", 10, 1000 + 4200 + 210 + 2200),
    # writes at 1; of the 2,100 shared tokens, 2,048 are whole steps and are read at 0.25
    ("openai", 1, 1000 + 2100 + 512 + 1152),
    ("no_cache", 1, 1000 + 2100 + 3200),
]


@pytest.mark.parametrize(("prices", "minutes", "billed"), ON_PAPER)
def test_three_requests_worked_out_on_paper(prices, minutes, billed, command):
    log = [
        say(words(size), timestamp=f"2026-01-05T09:{n * minutes:02}:00")
        for n, (say, size) in enumerate([(user, 1000), (assistant, 100)] * 3)
    ]
    write_lines("log.jsonl", [log])
    grid = ["strategies=[sliding_window]", "grid.sliding_window.turns=2"]
    command(
        "sweep",
        "data=log.jsonl",
        "answerer=none",
        *grid,
        f"prices={prices}",
        "prices.input=3",
        "prices.output=10",
        "out=run",
    )
    assert means("run", "full", "cost") == pytest.approx([(billed * 3 + 300 * 10) / 1e6])
    if (prices, minutes) == ("anthropic", 1):
        # The window sends fewer tokens, but its third request shares no prefix and is written whole.
        assert means("run", "sliding_window", "cost") == pytest.approx([((1000 + 2625 + 2625) * 3 + 3000) / 1e6])
        assert means("run", "sliding_window", "cost_ratio")[0] > 1


def test_a_pruners_own_calls_are_on_its_bill(command, small, at_server):
    job = [
        f"data={small}",
        *at_server,
        "answerer=none",
        "summariser=endpoint",
        "strategy=summarize",
        "strategy.trigger_tokens=60",
    ]
    for out, price in (("free", 0), ("paid", 1000)):
        command("sweep", *job, f"prices.pruner.input={price}", f"prices.pruner.output={price}", f"out={out}")
    (free,), (paid,), (tokens,) = (
        means("free", "summarize", "cost"),
        means("paid", "summarize", "cost"),
        means("paid", "summarize", "pruner_tokens"),
    )
    assert tokens > 0
    assert paid - free == pytest.approx(tokens / 1000)
