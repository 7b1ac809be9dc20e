"""The seeded generator of the bundled sets. `python -m golden_datasets.generator` writes them again."""

from collections.abc import Iterator

from golden_datasets.generator.composer import compose
from golden_datasets.readers import golden
from golden_datasets.source import DOMAINS

CONVERSATIONS_A_DOMAIN = 12
DEFAULT_DOMAINS = ("assistant", "support", "travel", "coding", "assistant")
# The local answerer cannot follow an instruction, so the quick set spends no probe on one.
DEFAULT_KINDS = (
    *("early_fact", "corrected", "distractor", "old_topic", "two_facts"),
    *("tool_value", "follow_up", "unanswerable"),
)
DEFAULT_PROBES = 5


def generate(name: str, seed: int = 0) -> Iterator[str]:
    """The lines of one bundled set."""
    if name in DOMAINS:
        for number in range(CONVERSATIONS_A_DOMAIN):
            yield from golden.write(
                compose(name, f"{name}-{number + 1:02}", seed, number / (CONVERSATIONS_A_DOMAIN - 1))
            )
        return
    for number, domain in enumerate(DEFAULT_DOMAINS):
        kinds = [DEFAULT_KINDS[(number * DEFAULT_PROBES + n) % len(DEFAULT_KINDS)] for n in range(DEFAULT_PROBES)]
        yield from golden.write(compose(domain, f"quick-{number + 1}-{domain}", seed, 0, kinds))
