from tests.helpers import small_set


def test_the_recommendation(command):
    small_set("many.jsonl", 90)
    grid = [
        "answerer=none",
        "strategies=[top_k,sliding_window]",
        "grid.top_k.top_k=[1,3]",
        "grid.top_k.threshold=null",
        "grid.sliding_window.turns=2",
    ]
    ran = command("sweep", "data=many.jsonl", *grid, "out=run")
    assert "Use top_k top_k=1" in ran.out
    assert 'prune(messages, "top_k", top_k=1, threshold=None, breakpoints=True)' in ran.out
    overrides = next(line for line in ran.out.splitlines() if line.startswith("  strategy=")).split()
    assert command("gate", "run=run", *overrides).code == 0
    assert "nothing" not in ran.out
    assert "loses least is sliding_window turns=2" in command("report", "run=run", "context_limit=50").out
    assert "more conversations would" in command("sweep", "data=many.jsonl", *grid, "limit=4").out
    assert (
        "Do not prune"
        in command("sweep", "data=many.jsonl", "answerer=none", "strategy=sliding_window", "strategy.turns=2").out
    )
