"""Whether two runs rank their cells alike by evidence recall: python -m benchmarks.agreement RUN RUN"""

import sys
from pathlib import Path

import pandas as pd

if __name__ == "__main__":
    first, second = (pd.read_csv(Path(run, "summary.csv")).query("metric == 'evidence_recall'") for run in sys.argv[1:])
    cells = first.merge(second, on=["strategy", "params"])
    pruners = cells[~cells.strategy.isin(["full", "empty", "random", "oracle"])]
    for name, chosen in (("cells", cells), ("cells that are not controls", pruners)):
        print(f"{len(chosen)} {name}: Spearman {chosen.mean_x.corr(chosen.mean_y, method='spearman'):.2f}")
