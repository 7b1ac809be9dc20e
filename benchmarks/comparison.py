"""Every pruner on agents' runs, tau-bench and LoCoMo. It writes docs/comparison.csv and its plot.

python -m benchmarks.comparison UNATTENDED_FOLDER KEYBOARD_FOLDER PI_FILE SWE_AGENT_FOLDER TAU_BENCH_FILE LOCOMO_FILE
"""

import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

import prunebench
from benchmarks import generated
from golden_datasets import load
from prunebench.store import Cell
from reports.drawing import COLOURS, MARKERS, SETTINGS

RESULTS = Path(__file__).parent.parent / "docs/comparison.csv"
PEERS = ["langchain_clear", "agents_trim", "anthropic_clear"]
COLUMNS = {
    "cost_ratio": "bill",
    "cost_ratio_with_rereads": "with re-reads",
    "state_kept": "values kept",
    "quotes_kept": "quotes kept",
    "user_words_kept": "user's words kept",
    "evidence_recall": "evidence",
    "valid": "valid",
}
HIGHEST_BILL_DRAWN = 2.0


class Paths(NamedTuple):
    unattended: str
    at_the_keyboard: str
    pi: str
    swe_agent: str
    tau_bench: str
    locomo: str


class Group(NamedTuple):
    """Pruners that run on the same part of a set. The slow ones get a small part."""

    strategies: list[Any]
    settings: dict[str, Any]


def _held_out_half(logs: str, folder: Path) -> Path:
    """Every second transcript. working_set was tuned on the others."""
    folder.mkdir()
    transcripts = sorted(file for file in Path(logs).glob("*.jsonl") if file.stat().st_size)
    for transcript in transcripts[1::2]:
        shutil.copy(transcript, folder)
    return folder


def _sets(folder: Path, paths: Paths) -> dict[str, Group]:
    unattended = _held_out_half(paths.unattended, folder / "unattended")
    at_the_keyboard = _held_out_half(paths.at_the_keyboard, folder / "at the keyboard")

    def sized(budget: int) -> list[Any]:
        budgeted = [{"name": name, "max_tokens": budget} for name in ("stepped_fifo", "fifo", "langchain_trim")]
        return ["working_set", *budgeted, "sliding_window", *PEERS]

    masks = [{"name": "mask_tool_results", "batch_tokens": [0, 20_000]}]
    dial = [{"name": "working_set", "aggressiveness": [0.0, 0.5, 1.0]}]
    retrieval = [{"name": name, "max_tokens": 4000} for name in ("hybrid", "rir")] + ["top_k"]
    with_a_model = ["litellm_trim", "langchain_summarize"]
    chats = generated.write(folder / "joined.jsonl", _joined(paths.locomo))
    in_a_chat = {"data": chats, "probes": 150, "replay_requests": 60}
    return {
        "Claude Code, unattended": Group(sized(60_000) + masks + dial, {"data": unattended}),
        "Claude Code, at the keyboard": Group(sized(60_000) + masks + dial, {"data": at_the_keyboard}),
        "Claude Code, a sample": Group(
            ["working_set", *with_a_model], {"data": unattended, "limit": 2, "probes": 8, "replay_requests": 8}
        ),
        "pi": Group(sized(60_000) + masks + dial, {"data": paths.pi}),
        "SWE-agent": Group(sized(8000) + masks + with_a_model, {"data": paths.swe_agent}),
        "tau-bench": Group(sized(4000) + masks[:1] + retrieval + with_a_model, {"data": paths.tau_bench, "limit": 40}),
        "tau-bench, a sample": Group(
            ["working_set", "llmlingua2", "llm_prompt", "summarize"], {"data": paths.tau_bench, "limit": 3}
        ),
        "LoCoMo, five joined": Group([*sized(60_000), *dial, *retrieval[:2]], in_a_chat),
    }


def _joined(locomo: str) -> list[dict[str, Any]]:
    """The last five conversations end to end, on which nothing was fitted. With no times, the cache never lapses."""
    messages, probes = list[dict[str, Any]](), []
    for conversation in load(locomo)[5:]:
        for probe in (probe for probe in conversation.probes if probe.evidence):
            evidence = [len(messages) + index for index in probe.evidence]
            probes.append({"probe": f"{conversation.id} {probe.id}", "question": probe.question, "evidence": evidence})
        messages += [
            {key: value for key, value in m.raw.items() if key != "timestamp"} for m in conversation.history.messages
        ]
    lines = [{"id": index, "message": message} for index, message in enumerate(messages)]
    return [{"prunebench_golden": 1, "conversation": "joined"}, *lines, *probes]


def _table(group: Group, folder: Path, number: int) -> pd.DataFrame:
    job = {"answerer": "none", "grid": {}, "summariser.model": "google/flan-t5-small", "out": folder / f"run-{number}"}
    rows = prunebench.sweep(strategies=group.strategies, **job, **group.settings).summary
    rows = rows[rows.strategy != "full"]
    means = rows.pivot(index=["strategy", "params"], columns="metric", values="mean")
    failed = rows[rows.metric == "valid"].set_index(["strategy", "params"]).n_unscored
    table = means.reindex(columns=list(COLUMNS)).dropna(axis=1, how="all").assign(n_unscored=failed)
    if "probes" in group.settings:  # one loss among a few steps would stand for dozens of re-reads
        table = table.drop(columns="cost_ratio_with_rereads", errors="ignore")
    return table.sort_values(_bill_of(table))


def _bill_of(table: pd.DataFrame) -> str:
    """The column to rank by. Only an agent reads again what it lost."""
    return "cost_ratio_with_rereads" if "cost_ratio_with_rereads" in table else "cost_ratio"


def _rows(title: str, table: pd.DataFrame) -> pd.DataFrame:
    settings = [Cell(strategy, json.loads(params)).label for strategy, params in table.index]
    return table.assign(set=title, setting=settings).reindex(columns=["set", "setting", *COLUMNS, "n_unscored"])


def _plot(tables: dict[str, pd.DataFrame]) -> None:
    shown = {title: table for title, table in tables.items() if "sample" not in title}
    strategies = sorted({strategy for table in shown.values() for strategy, _ in table.index})
    with matplotlib.rc_context(SETTINGS):
        figure, key = Figure((12, 7), layout="constrained"), {}
        figure.suptitle("What each pruner keeps for its bill: up and left is better")
        for number, (title, table) in enumerate(shown.items(), 1):
            panel = figure.add_subplot(2, (len(shown) + 1) // 2, number)
            kept = "evidence_recall" if "evidence_recall" in table else "state_kept"
            for (strategy, _), row in table.iterrows():
                turn, colour = divmod(strategies.index(strategy), len(COLOURS))
                bill = min(row[_bill_of(table)], HIGHEST_BILL_DRAWN)
                (key[strategy],) = panel.plot(bill, row[kept], MARKERS[turn], color=COLOURS[colour], alpha=0.85)
            key["no pruning"] = panel.axvline(1, color="black", linewidth=1, linestyle="--")
            panel.set(title=title, xlabel="Bill with re-reads over no pruning (capped at 2)", ylabel=COLUMNS[kept])
        figure.legend(key.values(), key, loc="outside right center")
        figure.savefig(RESULTS.with_suffix(".png"), dpi=90)


def main(paths: Paths) -> None:
    tables = {}
    with TemporaryDirectory() as name:
        for number, (title, group) in enumerate(_sets(Path(name), paths).items()):
            tables[title] = _table(group, Path(name), number)
            print(f"{title}: done", flush=True)
    _plot(tables)
    rows = pd.concat(_rows(title, table) for title, table in tables.items())
    rows.round(3).to_csv(RESULTS, index=False)


if __name__ == "__main__":
    main(Paths(*sys.argv[1:]))
