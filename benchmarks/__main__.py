"""python -m benchmarks [NAME ...] [--data FILE] [--limit N] [--agent-runs FOLDER]"""

import argparse
from collections.abc import Callable

from benchmarks import judging, logs, production, scaling, searching, sweep

benchmarks: dict[str, Callable[[], object]] = {
    "production": production.main,
    "agent": production.agent,
    "describe": lambda: logs.main(arguments.agent_runs),
    "long_loop": scaling.long_loop,
    "large_report": scaling.large_report,
    "agent_search": lambda: searching.agents(arguments.agent_runs),
    "chat_search": searching.chats,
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
parser.add_argument("--agent-runs", help="a folder of agents' transcripts, for describe and agent_search")
arguments: argparse.Namespace = parser.parse_args()
if unknown := set(arguments.names) - benchmarks.keys():
    parser.error(f"unknown benchmark {min(unknown)}; choose from: {', '.join(benchmarks)}")
for name in arguments.names or [name for name in benchmarks if name != "overhead"]:  # sweep includes it
    print(f"\n{name}", flush=True)
    benchmarks[name]()
