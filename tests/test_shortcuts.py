"""What makes a sweep sooner must not change what it finds."""

import random
import threading

import numpy as np
import pytest

from prunebench.deciding.choice import choosing
from prunebench.errors import PrunebenchError
from prunebench.models.cache import MemoryCache
from prunebench.models.cross_encoder import CrossEncoder
from prunebench.models.embedder import LocalEmbedder
from prunebench.models.seq2seq import DEFAULT_PRUNER, Seq2Seq, YesOrNo
from prunebench.models.usage import metered
from prunebench.turns import in_turns, pass_turn
from strategies import explain
from strategies.fifo import Fifo
from tests.helpers import CHAT, exchanges, read_lines, summary, user, write_lines

pytestmark = pytest.mark.usefixtures("command")


def sentences(count):
    draw, words = random.Random(0), " ".join(text for pair in CHAT for text in pair).split()
    return [" ".join(draw.choices(words, k=draw.choice([1, 2, 9, 60]))) for _ in range(count)]


def test_a_vector_does_not_depend_on_its_batch():
    texts, alone = sentences(40), LocalEmbedder(MemoryCache())
    for text, vectors in zip(texts, LocalEmbedder(MemoryCache()).windows(texts), strict=True):
        assert np.allclose(vectors, alone.windows([text])[0], atol=1e-6)


def test_the_yes_or_no_graph_agrees_with_the_whole_model():
    prompts = [f"{text}\nIs this about rice? yes or no" for text in sentences(12)]
    whole = Seq2Seq(MemoryCache(), DEFAULT_PRUNER).yes_probabilities(prompts)
    assert np.ptp(whole) > 0.2
    assert YesOrNo(MemoryCache()).yes_probabilities(prompts) == pytest.approx(whole, abs=1e-4)


def test_the_int8_reranker_ranks_alike_and_shares_no_cached_score():
    cache, pairs = MemoryCache(), [(question, answer) for question, _ in CHAT for _, answer in CHAT]
    exact, quick = (CrossEncoder(cache, precision=precision).scores(pairs) for precision in ("float32", "int8"))
    assert 0 < abs(exact - quick).max() < 1
    assert np.corrcoef(exact, quick)[0, 1] > 0.99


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


def test_conversations_that_take_turns_score_as_they_do_one_by_one(sweep, small):
    threads = set()

    def noted(case):
        threads.add(threading.current_thread())
        return 1.0

    job = {"data": small, "strategies": ["top_k", "hybrid"], "grid": {"hybrid": {"max_tokens": 60}}}
    sweep(**job, out="turns", cache="one")
    sweep(**job, out="alone", cache="two", metrics=[noted])
    alone = summary("alone")
    assert summary("turns").equals(alone[alone.metric != "noted"].reset_index(drop=True))
    assert threads == {threading.current_thread()}


def test_work_in_turns_never_overlaps_and_stops_at_an_error():
    running, most, finished = set(), [], []

    def work(number):
        for _ in range(50 if number < 4 else 10**9):
            running.add(number)
            threading.Event().wait(1e-4)
            most.append(len(running))
            running.remove(number)
            pass_turn()
        if number == 3:
            raise PrunebenchError("the fourth fails")
        return number

    with pytest.raises(PrunebenchError, match="fourth"):
        finished.extend(in_turns(work, range(100), at_once=3))
    assert finished == [0, 1, 2] and max(most) == 1


def test_a_second_run_prunes_only_its_probes_until_the_log_or_the_setting_changes(sweep, small, monkeypatch):
    rank, pruned = Fifo.rank, []
    monkeypatch.setattr(Fifo, "rank", lambda self, request: pruned.append(1) or rank(self, request))

    def requests_pruned(out, data=small, max_tokens=60, **settings):
        pruned.clear()
        sweep(data=data, limit=1, strategy={"name": "fifo", "max_tokens": max_tokens}, cache="k", out=out, **settings)
        return len(pruned)

    assert [requests_pruned("first"), requests_pruned("second")] == [8, 2]
    assert summary("first").equals(summary("second"))
    assert requests_pruned("repriced", prices={"input": 7}) == 2 and not summary("repriced").equals(summary("first"))
    assert requests_pruned("tighter", max_tokens=50) == requests_pruned("ruled", rules=["alternate"]) == 8
    lines = read_lines(small)
    lines[3]["message"]["timestamp"] = "2026-01-01T10:00:00Z"
    assert requests_pruned("edited", write_lines("edited.jsonl", lines)) == 8


def test_a_cell_that_is_dear_on_short_chats_is_found_where_long_ones_follow(sweep):
    ids = [f"c{number}" for number in range(18)]
    short = [id for id in ids if id in choosing(ids)][:3]
    lines = []
    for id in ids:
        messages = exchanges((f"{id} {turn} " + "word " * 300, "Noted.") for turn in range(12 if id in short else 150))
        lines += [{"prunebench_golden": 1, "conversation": id}]
        lines += [{"id": index, "message": message} for index, message in enumerate(messages)]
        lines += [{"probe": f"p{n}", "question": "What was that?", "evidence": [len(messages) - 2]} for n in range(20)]
    job = {"data": write_lines("chats.jsonl", lines), "strategy": {"name": "sliding_window", "turns": 4}}
    advice = sweep(**job, search="staged").recommendation
    assert advice.outcome == "recommend" and advice["cost_ratio"] < 0.8
    first = sweep(**job, limit=1).summary
    assert first[(first.strategy == "sliding_window") & (first.metric == "cost_ratio")]["mean"].item() > 1.2
