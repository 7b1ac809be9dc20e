import json

import numpy as np
import pytest

from golden_datasets import load, to_dataset, to_deepeval, to_ragas
from golden_datasets.generator import generate
from golden_datasets.source import DOMAINS, SETS
from prunebench.formats.validity import input_faults


@pytest.mark.parametrize("name", ["default", *DOMAINS])
def test_the_committed_sets_are_the_generators_output(name):
    assert "".join(generate(name)).encode() == (SETS / f"{name}.jsonl").read_bytes()


def test_another_seed_gives_another_set():
    assert list(generate("default", seed=1)) != list(generate("default"))


def test_the_sets_are_long_varied_and_exactly_labelled(models):
    conversations, places = load("all"), []
    assert len(conversations) >= 60
    for conversation in [*conversations, *load("default")]:
        messages = conversation.history.messages
        assert 8000 <= models.tokenizer.of_history(conversation.history) <= 100_000
        assert len({message.content for message in messages}) > 0.95 * len(messages)
        assert not input_faults(conversation.history)
        for probe in (probe for probe in conversation.probes if probe.references):
            assert probe.references[0] in messages[probe.evidence[-1]].content
            assert probe.references[0] not in probe.question
            places.append(probe.evidence[0] / probe.position)
    assert all(len({probe.kind for probe in conversation.probes}) == 9 for conversation in conversations)
    assert np.histogram(places, 3, (0, 1))[0].min() > 0.15 * len(places)


def test_tool_results_that_look_like_json_are_json():
    results = [m.content for c in load("support") for m in c.history.messages if m.results and m.content[0] in "{["]
    assert len([json.loads(result) for result in results]) > 100


@pytest.mark.slow
def test_no_simple_pruner_solves_them(models):
    from benchmarks.tenth import recall_at_a_tenth

    recall = recall_at_a_tenth([c for domain in DOMAINS for c in load(domain, limit=3)], models)
    assert all(recall[name]["all"] <= 0.85 for name in ("fifo", "sliding_window", "top_k", "rir"))
    assert recall["oracle"]["all"] == 1
    assert recall["sliding_window"]["follow_up"] > recall["top_k"]["follow_up"]
    assert recall["sliding_window"]["old_topic"] < recall["top_k"]["old_topic"]


def test_exports():
    rows, cases, samples = to_dataset("default"), to_deepeval("default"), to_ragas("default").samples
    assert len(rows) == len(cases) == len(samples) == 25
    assert rows[0]["question"] == cases[0].input == samples[0].user_input
    assert cases[0].expected_output in samples[0].reference_contexts[0]
