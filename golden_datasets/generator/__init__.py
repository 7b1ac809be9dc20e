"""The seeded generator of the bundled sets. `python -m golden_datasets.generator` writes them again."""

import random
from collections.abc import Iterator
from dataclasses import replace

from golden_datasets.generator.composer import compose
from golden_datasets.readers import golden
from golden_datasets.readers.needs import with_exact_needs
from golden_datasets.readers.steps import recorded_steps
from golden_datasets.source import DOMAINS
from prunebench.history.conversations import Conversation, Probe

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
DEMO_CONVERSATIONS, DEMO_STEPS, ASKED_TWICE = 36, 7, 5
DEMO_LENGTHS = {"coding": (0.65, 0.9), "travel": (-0.4, 0), "support": (-1, 0), "assistant": (-0.5, 0)}


def generate(name: str, seed: int = 0) -> Iterator[str]:
    """The lines of one bundled set."""
    for conversation in _conversations(name, seed):
        yield from golden.write(conversation)


def _conversations(name: str, seed: int) -> Iterator[Conversation]:
    if name in DOMAINS:
        for number in range(CONVERSATIONS_A_DOMAIN):
            yield compose(name, f"{name}-{number + 1:02}", seed, number / (CONVERSATIONS_A_DOMAIN - 1))
    elif name == "starter":
        yield from (_starter(number, seed) for number in range(STARTER_CONVERSATIONS))
    elif name == "demo":
        yield from (_demo(number, seed) for number in range(DEMO_CONVERSATIONS))
    elif name == "demo_chats":
        for chat in (each for each in _conversations("demo", seed) if not each.id.endswith("coding")):
            yield replace(chat, probes=[probe for probe in chat.probes if probe.question])
    else:
        for number, domain in enumerate(DEFAULT_DOMAINS):
            kinds = [DEFAULT_KINDS[(number * DEFAULT_PROBES + n) % len(DEFAULT_KINDS)] for n in range(DEFAULT_PROBES)]
            yield compose(domain, f"quick-{number + 1}-{domain}", seed, 0, kinds)


def _starter(number: int, seed: int) -> Conversation:
    """Sizes run evenly over each domain's range. Beside its questions, an agent's run has some of its own steps."""
    domain = STARTER_DOMAINS[number % len(STARTER_DOMAINS)]
    length = number / (STARTER_CONVERSATIONS - 1) * (LONGEST_CHAT if domain == "assistant" else 1)
    conversation = compose(domain, f"starter-{number + 1:02}-{domain}", seed, length, DEFAULT_KINDS)
    conversation.probes += _some_steps(recorded_steps(conversation), STARTER_STEPS, f"{seed} {number}")
    return conversation


def _demo(number: int, seed: int) -> Conversation:
    """As `starter`, with shorter chats and enough questions for a curve: some are also asked further back."""
    domain = STARTER_DOMAINS[number % len(STARTER_DOMAINS)]
    shortest, longest = DEMO_LENGTHS[domain]
    length = shortest + (longest - shortest) * number / (DEMO_CONVERSATIONS - 1)
    conversation = compose(domain, f"demo-{number + 1:02}-{domain}", seed, length, DEFAULT_KINDS)
    history = conversation.history
    at_the_end = [probe for probe in conversation.probes if probe.position == len(history)]
    earliest_first = sorted(at_the_end, key=lambda probe: max(probe.evidence, default=0))
    for probe in earliest_first[:ASKED_TWICE]:
        halfway = (max(probe.evidence, default=0) + len(history)) // 2
        position = next((int(start) for start in history.turn_starts if start > halfway), len(history))
        conversation.probes.append(replace(probe, id=f"{probe.id}-earlier", position=position))
    steps = [with_exact_needs(step, history) for step in recorded_steps(conversation)]
    conversation.probes += _some_steps(steps, DEMO_STEPS, f"{seed} {number}")
    return conversation


def _some_steps(steps: list[Probe], count: int, seed: str) -> list[Probe]:
    needy = [step for step in steps if step.kind == "tool_step" and step.state]
    drawn = random.Random(seed).sample(needy, min(len(needy), count))
    return [replace(step, references=(), labelled_by="generator") for step in drawn]
