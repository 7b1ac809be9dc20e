"""python -m benchmarks [NAME ...] [--data FILE] [--limit N]"""

import argparse
from collections.abc import Callable

from benchmarks import judging, production, scaling, sweep

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Speed and memory, as ratios in one run.")
parser.add_argument(
    "names", nargs="*", metavar="NAME", help="production, scaling, first_run, judging or sweep; all unless given"
)
parser.add_argument("--data", default="assistant", help="the data for sweep, such as locomo10.json")
parser.add_argument("--limit", type=int, default=1, help="how many of its conversations")
arguments = parser.parse_args()
benchmarks: dict[str, Callable[[], None]] = {
    "production": production.main,
    "scaling": scaling.main,
    "first_run": scaling.first_run,
    "judging": judging.main,
    "sweep": lambda: sweep.main(arguments.data, arguments.limit),
}
if unknown := set(arguments.names) - benchmarks.keys():
    parser.error(f"unknown benchmark {min(unknown)}; choose from: {', '.join(benchmarks)}")
for name in arguments.names or benchmarks:
    print(f"\n{name}", flush=True)
    benchmarks[name]()
