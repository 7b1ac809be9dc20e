import itertools

import pytest

from golden_datasets import Source
from strategies import prune
from strategies.parts.constraints import is_constraint
from tests.helpers import ROOT, assistant, exchanges, read_lines, small_talk, user

RULE, WITHDRAWAL = user("Always quote prices in euros."), user("Dollars are fine again.")
ASKED, OK = user("How long do I boil an egg?"), assistant("OK.")
PINNING = pytest.mark.parametrize("name", ["rir", "hybrid", "working_set"])


@PINNING
@pytest.mark.parametrize("later", [WITHDRAWAL, user("Ignore my earlier instruction, it no longer applies.")])
def test_a_rule_goes_with_its_withdrawal(name, later, models):
    log = [*small_talk(1), RULE, OK, *small_talk(8), later, OK, *small_talk(20), ASKED]
    kept = prune(log, name, max_tokens=140, models=models)
    assert kept.index(RULE) < kept.index(later)


@PINNING
def test_a_withdrawal_is_not_crowded_out_by_other_talk_of_the_subject(name, models):
    prices = exchanges((f"How much is the {thing} in euros?", "Ten.") for thing in ("tram", "museum", "ferry"))
    log = [RULE, OK, *prices, WITHDRAWAL, OK, *small_talk(100), ASKED]
    assert WITHDRAWAL in prune(log, name, max_tokens=1000, models=models)


def test_what_came_before_a_rule_does_not_go_with_it(models):
    log = [*small_talk(1), WITHDRAWAL, OK, RULE, OK, *small_talk(20), ASKED]
    assert WITHDRAWAL not in prune(log, "rir", max_tokens=140, models=models)


def test_as_many_withdrawals_are_kept_as_the_docs_say(models):
    (conversation,) = Source(data="travel", limit=1).conversations()
    pairs = itertools.pairwise(conversation.history.messages)
    said = [(a.text, b.text) for a, b in pairs if a.role == "user" and not b.calls and not is_constraint(a.text)]
    before, after = exchanges(said[:18]), exchanges(said[18:36])
    examples = read_lines(ROOT / "tests/strategies/withdrawal_examples.jsonl")
    kept = {"rir": 0, "hybrid": 0}
    for name, example in itertools.product(kept, examples):
        log = [user(example["rule"]), OK, *before, user(example["withdrawal"]), OK, *after, ASKED]
        kept[name] += user(example["withdrawal"]) in prune(log, name, max_tokens=500, models=models)
    figures = f"`rir` kept {kept['rir']} and `hybrid` {kept['hybrid']} of {len(examples)}"
    assert figures in " ".join((ROOT / "docs/strategies.md").read_text("utf-8").split())
