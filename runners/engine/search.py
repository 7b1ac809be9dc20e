"""A search screens every setting on a sample with no paid model, and runs a few finalists on everything."""

import hashlib
from collections.abc import Mapping
from itertools import chain, zip_longest

from prunebench.deciding.goal import Goal
from prunebench.deciding.scores import Scores
from prunebench.deciding.standings import Standing, by_loss, by_price, records_of

AFFORDED = 400_000  # see `Survey.work`; it takes a few minutes
SMALLEST_SAMPLE = 12
WORTH_A_SAMPLE = 2 / 3  # of the conversations; past that share, all of them run
FINALISTS, FINALISTS_WITH_A_MODEL = 8, 3


def sample_of(digests: Mapping[str, str], work: int, seed: int) -> list[str] | None:
    """The conversations to screen on, drawn by their content and never by their names. None is all of them."""
    count = max(SMALLEST_SAMPLE, len(digests) * AFFORDED // work)
    shuffled = sorted(digests, key=lambda id: hashlib.sha256(f"{seed} {digests[id]}".encode()).digest())
    return shuffled[:count] if count < WORTH_A_SAMPLE * len(digests) else None


def finalists(screened: Scores, goal: Goal, asks_a_model: bool) -> list[str]:
    """Their labels, with the full history and today's setting. Those that promise most in each way come first."""
    candidates = [record for record in records_of(screened, goal) if record.is_candidate]
    hopeful = by_price(candidates, Standing.SAFE, Standing.LOOKS_SAFE)
    unread = by_price(candidates, Standing.NEEDS_A_MODEL)[::-1] if asks_a_model else []
    rankings = [by_price(candidates, Standing.SAFE), unread, by_loss(candidates), hopeful]
    by_turns = filter(None, chain.from_iterable(zip_longest(*rankings)))
    labels = dict.fromkeys(record.cell.label for record in by_turns)
    always = [c.label for c in screened.cells if c.strategy == "full" or c.label == screened.manifest.current]
    others = [label for label in labels if label not in always]
    return always + others[: FINALISTS_WITH_A_MODEL if asks_a_model else FINALISTS]
