"""The seeded generator of the bundled sets. `python -m golden_datasets.generator` writes them again."""

import random
from collections.abc import Iterator
from dataclasses import replace

from golden_datasets.generator.composer import compose, material_of
from golden_datasets.readers import golden
from golden_datasets.readers.steps import recorded_steps
from golden_datasets.source import DOMAINS
from prunebench.history.conversations import Conversation

CONVERSATIONS_A_DOMAIN = 12
DEFAULT_DOMAINS = ("assistant", "support", "travel", "coding", "assistant")
# The local answerer cannot follow an instruction, so the quick set spends no probe on one.
DEFAULT_KINDS = (
    *("early_fact", "corrected", "distractor", "old_topic", "two_facts"),
    *("tool_value", "follow_up", "unanswerable"),
)
DEFAULT_PROBES = 5
STARTER_DOMAINS = ("coding", "assistant", "support", "travel")
STARTER_CONVERSATIONS, STARTER_STEPS = 32, 12
LONGEST_CHAT = 3.5  # past the end of the domain's range: about 34,000 tokens


def generate(name: str, seed: int = 0) -> Iterator[str]:
    """The lines of one bundled set."""
    if name in DOMAINS:
        for number in range(CONVERSATIONS_A_DOMAIN):
            yield from golden.write(
                compose(name, f"{name}-{number + 1:02}", seed, number / (CONVERSATIONS_A_DOMAIN - 1))
            )
        return
    if name == "starter":
        yield from (line for number in range(STARTER_CONVERSATIONS) for line in golden.write(_starter(number, seed)))
        return
    for number, domain in enumerate(DEFAULT_DOMAINS):
        kinds = [DEFAULT_KINDS[(number * DEFAULT_PROBES + n) % len(DEFAULT_KINDS)] for n in range(DEFAULT_PROBES)]
        yield from golden.write(compose(domain, f"quick-{number + 1}-{domain}", seed, 0, kinds))


def _starter(number: int, seed: int) -> Conversation:
    """Sizes run evenly over each domain's range. Beside its questions, an agent's run has some of its own steps."""
    domain = STARTER_DOMAINS[number % len(STARTER_DOMAINS)]
    kinds = [kind for kind in DEFAULT_KINDS if kind in material_of(domain)["probes"]]
    length = number / (STARTER_CONVERSATIONS - 1) * (LONGEST_CHAT if domain == "assistant" else 1)
    conversation = compose(domain, f"starter-{number + 1:02}-{domain}", seed, length, kinds)
    steps = [step for step in recorded_steps(conversation) if step.kind == "tool_step" and step.state]
    drawn = random.Random(f"{seed} {number}").sample(steps, min(len(steps), STARTER_STEPS))
    conversation.probes += [replace(step, references=(), labelled_by="generator") for step in drawn]
    return conversation
