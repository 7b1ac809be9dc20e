"""Gate one setting on its score drift. Exits 0 PASS, 3 FAIL, 4 INCONCLUSIVE, 1 could not run.

prunebench gate strategy=rir strategy.threshold=0.3                      against the full history
prunebench gate strategy=rir baseline=baseline.json update_baseline=true
prunebench gate strategy=rir baseline=baseline.json                      against that file
prunebench gate run=runs/latest-try strategy=rir strategy.threshold=0.3  a finished run, with no model

tolerance=0.05 or 'tolerance={default:0.05,correctness:0.02,cost:0.2}'; with run=, the default is the run's
against=full|baseline|both   rule=interval|point   out=DIR (gate.json, gate.xml, gate.md and the page go there)
Data, answerer and judge are set as for the sweep.
"""

from runners.shell import compose, launch, run


def assert_gate(*overrides: str) -> None:
    """Run the gate in a test, and raise AssertionError unless its verdict is PASS.

    Args:
        *overrides: The gate's settings, as on the command line.

    Example:
        assert_gate("data=golden.jsonl", "strategy=hybrid", "baseline=baseline.json")
    """
    if code := run("gate", compose("gate", *overrides)):
        raise AssertionError(f"the gate's verdict is {'FAIL' if code == 3 else 'INCONCLUSIVE'}; its output says why")


if __name__ == "__main__":
    launch("gate", __doc__)
