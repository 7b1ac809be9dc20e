"""The gate's error rates, by seeded simulation through its own code."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.simulation import GOAL, error_rates, savings_found, simulated_run
from benchmarks.simulation import verdict as simulated_verdict
from prunebench.deciding.recommendation import recommend
from prunebench.deciding.rule import Verdict, decide
from prunebench.deciding.scores import Paired
from prunebench.deciding.statistics import drift, estimate
from prunebench.scoring.metrics import bundled


@pytest.mark.parametrize("conversations", [10, *(pytest.param(count, marks=pytest.mark.slow) for count in (30, 100))])
def test_error_rates(conversations):
    rates = error_rates(conversations, runs=600, sweeps=34)
    assert rates.passes_at_the_limit <= 0.06
    assert rates.passes_at_the_limit_with_nine_tenths_untouched <= 0.06
    assert rates.fails_with_no_loss <= 0.01
    assert rates.recommends_at_the_limit <= 0.06


def test_it_can_still_tell():
    draw = np.random.default_rng(0)

    def share(loss, verdict):
        return np.mean([simulated_verdict(draw, 100, loss) is verdict for _ in range(100)])

    assert share(0, Verdict.PASS) > 0.8
    assert share(0.15, Verdict.FAIL) > 0.9
    assert np.mean([recommend(simulated_run(draw, 200, [0.3, 0]), GOAL).kind == "use" for _ in range(20)]) > 0.7


def test_with_equal_conversations_the_interval_is_students_over_their_means():
    values = np.random.default_rng(0).random((8, 5))
    expected = stats.ttest_1samp(values.mean(axis=1), 0).confidence_interval()
    assert estimate(values.ravel(), np.repeat(np.arange(8), 5)).interval == pytest.approx(tuple(expected))


def test_drift_is_over_the_probes_that_both_scored():
    assert drift(np.array([0.5, np.nan, 1]), np.array([1, 0.2, 1]), np.arange(3)).mean == -0.25


def verdict(candidate, reference, rule="interval"):
    pair = Paired(np.array(candidate, float), np.array(reference, float), np.arange(len(candidate)))
    return decide({bundled()["correctness"]: pair}, lambda name: 0.05, rule)[0].verdict


def test_the_search_saves_nearly_what_the_whole_grid_does_with_a_third_of_the_answers():
    found = savings_found(30, sweeps=15)
    assert found.saved_by_the_search > 0.8 * found.saved_by_the_whole_grid > 0
    assert found.share_of_the_answers <= 1 / 3


@pytest.mark.parametrize("rule", ["interval", "point"])
def test_unscored_cases_and_empty_references_never_help(rule):
    assert verdict([1] * 100, [1] * 100, rule) is Verdict.PASS
    assert verdict([1] * 100, [0.5] * 100, rule) is Verdict.PASS
    assert verdict([1] * 70 + [0] * 30, [1] * 100, rule) is Verdict.FAIL
    assert verdict([1] * 70 + [np.nan] * 30, [1] * 100, rule) is Verdict.INCONCLUSIVE
    assert verdict([0] * 100, [0] * 100, rule) is Verdict.INCONCLUSIVE
