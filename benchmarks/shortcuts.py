"""What each short cut gains alone: the same work without it, over the work with it."""

from functools import partial
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.measuring import in_this_process, seconds
from golden_datasets import load
from prunebench.models.cache import MemoryCache
from prunebench.models.cross_encoder import CrossEncoder
from prunebench.models.seq2seq import Seq2Seq
from prunebench.scoring.answerers import ANSWER_TOKENS, READER_PROMPT
from runners.engine import replay

QUESTION = "Where did we agree to meet?"
SWEEP = ("data=demo", "limit=6", "answerer=none")


def main() -> None:
    _of_the_replay()
    _of_the_models()


def _show(shortcut: str, without: float, with_it: float) -> None:
    print(f"  {shortcut}: {without:.1f} s without, {with_it:.1f} s with, {without / with_it:.2f} times", flush=True)


def _of_the_replay() -> None:
    with TemporaryDirectory() as folder:

        def sweep(out: str) -> float:
            return in_this_process(*SWEEP, f"cache={folder}/cache", f"out={folder}/{out}")

        sweep("first")
        again = sweep("second")
        with patch.object(replay, "remembered", lambda conversation, job, resources, work: work()):
            _show("results of an earlier run", sweep("replayed"), again)


def _of_the_models() -> None:
    said = [message.text for conversation in load("assistant") for message in conversation.history.messages]
    texts = [text[:400] for text in dict.fromkeys(said) if text]
    pairs = [(QUESTION, text) for text in texts[:1000]]
    prompts = [READER_PROMPT.format(text="\n".join(texts[n : n + 3]), question=QUESTION) for n in range(0, 300, 3)]

    def reranking(precision: str) -> float:
        model = CrossEncoder(MemoryCache(), precision=precision)
        model.scores([("Load", "the model first.")])
        return seconds(partial(model.scores, pairs))

    def reading(precision: str) -> float:
        model = Seq2Seq(MemoryCache(), precision=precision)
        model.complete(["Load the model first."], 1)
        return seconds(partial(model.complete, prompts, ANSWER_TOKENS))

    _show("int8 for the reranker", reranking("float32"), reranking("int8"))
    _show("int8 for the reader", reading("float32"), reading("int8"))
