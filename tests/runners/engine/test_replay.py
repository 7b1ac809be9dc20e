import numpy as np
import pytest

from strategies import Strategy
from strategies.parts.selection import Ranking
from tests import own_functions
from tests.helpers import (
    assistant,
    exchanges,
    user,
)

pytestmark = pytest.mark.usefixtures("command")


def mean(run, strategy, metric, column="mean"):
    table = run.summary
    return table[(table.strategy == strategy) & (table.metric == metric)][column].tolist()


def test_evidence_is_judged_by_content(sweep, small):
    run = sweep(data=small, strategies=[own_functions.spaced, own_functions.blanked, "empty"])
    for metric in ("evidence_recall", "protected_kept"):
        assert mean(run, "spaced", metric) == mean(run, "full", metric) == [1]
        assert mean(run, "blanked", metric) == mean(run, "empty", metric) == [0]


@pytest.mark.parametrize(
    "log",
    [
        [{"user": "Where?", "assistant": "In Leeds."}, {"user": "When?", "assistant": "SECRET"}],
        {"task_id": 1, "reward": "SECRET", "traj": [user("Where?"), assistant("In Leeds.")]},
        {
            "dialogue_id": "1",
            "services": ["SECRET"],
            "turns": [{"speaker": who, "utterance": "Hi", "frames": [{"act": "SECRET"}]} for who in ("USER", "SYSTEM")],
        },
    ],
)
def test_a_users_code_sees_only_what_production_would(log, sweep):
    pruned, asked = [], []

    def pruner(messages):
        pruned.append(messages)
        return messages

    def answerer(log):
        asked.append(log)
        return "I don't know."

    def answer_length(case):
        return len(case.answer)

    sweep(data=[log], strategies=[pruner], answerer=answerer, metrics=[answer_length])
    assert pruned
    assert asked
    assert "SECRET" not in str(pruned + asked)


def test_a_sampled_bill_is_unbiased_and_has_an_interval(sweep):
    class Periodic(Strategy):
        """It cuts on every sixth request, in step with an even sample of six."""

        name, foreign = "periodic", True
        asks_model_every_request = True

        def rank(self, request):
            return Ranking(np.arange((len(request.history) - 1) // 12 * 12, len(request.history)))

    logs = [{"id": str(n), "messages": exchanges([("word " * 600, "Noted.")] * 36)} for n in range(40)]
    exact = mean(sweep(data=logs[:1], strategy=Periodic), "periodic", "cost")[0]
    assert mean(sweep(data=logs, strategy=Periodic, probes=1), "periodic", "cost")[0] == pytest.approx(exact, rel=0.06)
    one = sweep(data=logs[:1], strategy=Periodic, probes=1)
    assert mean(one, "periodic", "cost", "ci_low")[0] < exact < mean(one, "periodic", "cost", "ci_high")[0]
    from strategies.parts import base

    del base._registry["periodic"]
