"""python -m benchmarks [NAME ...] [--data FILE] [--limit N]"""

import argparse
from collections.abc import Callable

from benchmarks import judging, production, scaling, sweep

benchmarks: dict[str, Callable[[], object]] = {
    "production": production.main,
    "scaling": scaling.main,
    "first_run": scaling.first_run,
    "judging": judging.main,
    "sweep": lambda: sweep.main(arguments.data, arguments.limit),
    "overhead": lambda: sweep.overhead(arguments.data, arguments.limit),
}
parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Speed and memory, as ratios in one run.")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(benchmarks)}; all unless given")
parser.add_argument("--data", default="assistant", help="the data for sweep and overhead, such as locomo10.json")
parser.add_argument("--limit", type=int, default=1, help="how many of its conversations")
arguments: argparse.Namespace = parser.parse_args()
if unknown := set(arguments.names) - benchmarks.keys():
    parser.error(f"unknown benchmark {min(unknown)}; choose from: {', '.join(benchmarks)}")
for name in arguments.names or [name for name in benchmarks if name != "overhead"]:  # sweep includes it
    print(f"\n{name}", flush=True)
    benchmarks[name]()
