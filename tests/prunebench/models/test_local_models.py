import random

import numpy as np
import pytest

from prunebench.models.cache import MemoryCache
from prunebench.models.embedder import LocalEmbedder
from prunebench.models.seq2seq import DEFAULT_PRUNER, Seq2Seq
from prunebench.models.usage import metered
from strategies import explain
from tests.helpers import CHAT, exchanges, user

pytestmark = pytest.mark.usefixtures("command")


def sentences(count):
    draw, words = random.Random(0), " ".join(text for pair in CHAT for text in pair).split()
    return [" ".join(draw.choices(words, k=draw.choice([1, 2, 9, 60]))) for _ in range(count)]


def test_a_vector_does_not_depend_on_its_batch():
    texts, alone = sentences(40), LocalEmbedder(MemoryCache())
    for text, vectors in zip(texts, LocalEmbedder(MemoryCache()).windows(texts), strict=True):
        assert np.allclose(vectors, alone.windows([text])[0], atol=1e-6)


def test_the_chance_of_a_yes_is_what_the_model_gives_in_pytorch():
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    prompts = [f"{text}\nIs this about rice? yes or no" for text in sentences(12)]
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_PRUNER)
    model = AutoModelForSeq2SeqLM.from_pretrained(DEFAULT_PRUNER)
    start = torch.full((len(prompts), 1), model.config.decoder_start_token_id)
    logits = model(**tokenizer(prompts, return_tensors="pt", padding=True), decoder_input_ids=start).logits
    yes_and_no = [tokenizer(word).input_ids[0] for word in ("yes", "no")]
    expected = logits[:, 0, yes_and_no].softmax(-1)[:, 0].tolist()
    assert np.ptp(expected) > 0.2
    assert Seq2Seq(MemoryCache(), DEFAULT_PRUNER).yes_probabilities(prompts) == pytest.approx(expected, abs=1e-4)


def test_an_embedders_own_query_and_document_prompts_are_used():
    from sentence_transformers import SentenceTransformer

    prompts = {"query": "query: ", "document": "passage: "}
    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", prompts=prompts)
    model.save("prompted")
    ours = LocalEmbedder(MemoryCache(), "prompted")
    assert ours.vector("Which order?") == pytest.approx(model.encode_query("Which order?"), abs=1e-5)
    assert ours.windows(["Order 7."])[0][0] == pytest.approx(model.encode_document("Order 7."), abs=1e-5)


@pytest.mark.parametrize("strategy", ["rir", "top_k"])
def test_a_request_is_charged_for_its_new_text_even_when_that_is_cached(strategy, models):
    def calls(pairs):
        with metered() as meter:
            explain([*exchanges(pairs), user("And tomorrow?")], strategy, models=models)
        return {call.key for call in meter.calls}

    last_changed, first_changed = [*CHAT[:3], (CHAT[3][0], "Weekly.")], [(CHAT[0][0], "No."), *CHAT[1:]]
    calls(last_changed)
    assert len(calls(last_changed) - calls(CHAT)) == 1
    assert calls(first_changed) == calls(CHAT)
