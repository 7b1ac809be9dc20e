"""The gate's error rates, by seeded simulation through its own code."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.simulation import GOAL, SEARCHES, saving_found, share_advised, share_with, simulated_run
from prunebench.deciding.advice import advise
from prunebench.deciding.rule import Test as Terms
from prunebench.deciding.rule import Verdict, weigh
from prunebench.deciding.scores import Paired
from prunebench.deciding.standings import Standing
from prunebench.deciding.statistics import drift, estimate
from prunebench.scoring.metrics import bundled


@pytest.mark.parametrize("conversations", [10, *(pytest.param(count, marks=pytest.mark.slow) for count in (30, 100))])
def test_error_rates(conversations):
    assert share_with(Standing.SAFE, 600, conversations, 0.05) <= 0.06
    assert share_with(Standing.SAFE, 600, 10 * conversations, 0.05, untouched=0.9) <= 0.06
    assert share_with(Standing.SAFE, 300, conversations, 0.05, summarises=True) <= 0.06
    assert share_with(Standing.WORSE, 600, conversations, 0) <= 0.01


@pytest.mark.parametrize("kind", SEARCHES)
def test_the_best_of_many_settings_at_the_limit_is_seldom_advised(kind):
    assert share_advised(34, 30, kind, strategies=5) <= 0.06


def test_it_can_still_tell():
    assert share_with(Standing.SAFE, 100, 100, 0) > 0.8
    assert share_with(Standing.SAFE, 20, 100, 0, summarises=True) == 1
    assert share_with(Standing.WORSE, 100, 100, 0.15) > 0.9
    draw = np.random.default_rng(0)
    assert np.mean([bool(advise(simulated_run(draw, 200, [0.3, 0]), GOAL).chosen) for _ in range(20)]) > 0.7


def test_with_equal_conversations_the_interval_is_students_over_their_means():
    values = np.random.default_rng(0).random((8, 5))
    expected = stats.ttest_1samp(values.mean(axis=1), 0).confidence_interval()
    assert estimate(values.ravel(), np.repeat(np.arange(8), 5)).interval == pytest.approx(tuple(expected))


def test_drift_is_over_the_probes_that_both_scored():
    assert drift(np.array([0.5, np.nan, 1]), np.array([1, 0.2, 1]), np.arange(3)).mean == -0.25


def verdict(candidate, reference, rule="interval"):
    pair = Paired(np.array(candidate, float), np.array(reference, float), np.arange(len(candidate)))
    return weigh(bundled()["correctness"], pair, Terms(0.05, rule)).verdict


def test_three_finalists_save_nearly_what_the_whole_grid_does():
    with_a_model, whole_grid = (saving_found(15, 30, kind, strategies=5) for kind in SEARCHES[:2])
    assert with_a_model > 0.8 * whole_grid > 0


@pytest.mark.parametrize("rule", ["interval", "point"])
def test_unscored_cases_and_empty_references_never_help(rule):
    assert verdict([1] * 100, [1] * 100, rule) is Verdict.PASS
    assert verdict([1] * 100, [0.5] * 100, rule) is Verdict.PASS
    assert verdict([1] * 70 + [0] * 30, [1] * 100, rule) is Verdict.FAIL
    assert verdict([1] * 70 + [np.nan] * 30, [1] * 100, rule) is Verdict.INCONCLUSIVE
    assert verdict([0] * 100, [0] * 100, rule) is Verdict.INCONCLUSIVE
