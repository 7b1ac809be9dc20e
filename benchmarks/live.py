"""`compare` on real results.

python -m benchmarks.live results CSV    two pairs of runs from JetBrains Research's table (arXiv 2508.21433)
python -m benchmarks.live halves FOLDER  random halves of one team's transcripts, between which nothing differs
"""

import sys
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import prunebench
from golden_datasets import Source
from golden_datasets.results.logs import read_side
from prunebench.billing.price_list import PriceList
from prunebench.deciding.experiment import Experiment
from prunebench.deciding.rule import DEFAULT_TOLERANCE, Verdict, deciding
from prunebench.deciding.sides import Side, Totals

_QWEN, _GEMINI = "local-Qwen3-Coder_480B_A35B_Instruct_FP8-baseline", "gemini-2.5-flash_maxiter_250_N_v0.43.0-no-hint"
PAIRS = {
    "SWE-agent, Qwen3-Coder-480B": (f"{_QWEN}_raw.0-verified-500", f"{_QWEN}_N_1_M_10.0-verified-500"),
    "OpenHands, Gemini 2.5 Flash": (
        f"{_GEMINI}-raw_agent-run_1",
        f"{_GEMINI}-observation_masking-observation_masking_for_eval-run_1",
    ),
}
DRAWS, TRUE_RATIO, POWER = 500, 0.8, 0.8
SIZES = (50, 100, 150, 200, 300, 400, 600, 800, 1200, 1600)


def results(path: str) -> None:
    table = pd.read_csv(path).rename(columns={"instance_id": "id", "turn_count": "steps", "outcome": "success"})
    for title, experiments in PAIRS.items():
        print(f"\n{title}, with old results masked")
        control, treated = (table[table.experiment == name][["id", "cost", "steps", "success"]] for name in experiments)
        with TemporaryDirectory() as folder:
            prunebench.compare(control, treated, out=folder)


def _passes(drawn: list[Totals], ratio: float, adjusted: bool) -> bool:
    """The second half is the treated side, with its bills scaled by `ratio`."""
    unpaired = [each._replace(id=str(number)) for number, each in enumerate(drawn)]
    if not adjusted:
        unpaired = [Totals(each.id, each.cost) for each in unpaired]
    half = len(drawn) // 2
    treated = [each._replace(cost=each.cost * ratio) for each in unpaired[half:]]
    experiment = Experiment(Side("", unpaired[:half]), Side("", treated), DEFAULT_TOLERANCE)
    return deciding(experiment.findings).verdict is Verdict.PASS


def halves(folder: str) -> None:
    totals = read_side(Source(data=folder), PriceList({"preset": "auto"})).totals
    draw = np.random.default_rng(0)
    claims = sum(_passes([totals[i] for i in draw.permutation(len(totals))], 1, adjusted=True) for _ in range(DRAWS))
    print(f"{len(totals)} conversations: a saving is claimed in {claims} of {DRAWS} draws ({claims / DRAWS:.1%})")

    def power(size: int, adjusted: bool) -> float:
        samples = ([totals[i] for i in draw.integers(len(totals), size=size)] for _ in range(DRAWS))
        return float(np.mean([_passes(sample, TRUE_RATIO, adjusted) for sample in samples]))

    for adjusted, how in ((False, "from the bills alone"), (True, "with the user's turns and the first request")):
        needed = next((f"{size:,}" for size in SIZES if power(size, adjusted) >= POWER), f"over {SIZES[-1]:,}")
        print(f"  a saving of {1 - TRUE_RATIO:.0%} shows four times in five with {needed} conversations in all, {how}")


if __name__ == "__main__":
    {"results": results, "halves": halves}[sys.argv[1]](sys.argv[2])
