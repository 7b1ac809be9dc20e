"""What `compare` may claim."""

from pathlib import Path

import pytest

import prunebench

pytestmark = pytest.mark.usefixtures("command")


def compared(control, treated):
    for name, rows in (("control", control), ("treated", treated)):
        lines = (f"{id},{cost},{steps},{success}" for id, (cost, steps, success) in enumerate(rows))
        Path(f"{name}.csv").write_text("\n".join(["id,cost,steps,success", *lines]))
    return prunebench.compare("control.csv", "treated.csv")


@pytest.mark.parametrize(("won", "lost", "rose"), [(12, 8, False), (60, 8, True)])
def test_success_rose_only_if_its_interval_leaves_out_a_fall(won, lost, rose):
    pairs = [(0, 1)] * won + [(1, 0)] * lost + [(1, 1)] * 300
    result = compared([(2, 20, before) for before, _ in pairs], [(1, 20, after) for _, after in pairs])
    assert (result["success_drift_low"] > 0, "success rose" in result.sentence) == (rose, rose)


def test_runs_that_died_at_once_are_failures_and_not_fewer_steps():
    result = compared([(2, 20, 1)] * 100, [(0, 1, 0)] * 35 + [(1, 20, 1)] * 65)
    assert (result["steps_ratio"], result["cost_ratio"]) == (1, 0.5)
    assert result["success_drift"] == pytest.approx(-0.35)
