"""Every name, argument and flag that a release documented. Add to this file, and change nothing in it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import CHAT, ROOT, assistant, exchanges, means, read_lines, tool_round, user, write_lines

LOG = [{"role": "system", "content": "Be brief."}, *exchanges(CHAT), user("Will it rain?")]
PARAMETERS = {
    "fifo": {"max_tokens": 4000, "keep_protected": False},
    "stepped_fifo": {"max_tokens": 4000, "cut_to": 0.5},
    "sliding_window": {"turns": 10},
    "top_k": {"top_k": 3, "threshold": None, "granularity": "turn", "keep_recent": 1, "order": "chronological"},
    "rir": {
        **{"threshold": 0.2, "max_tokens": 4000, "keep_recent": 4, "keep_assistant": 2, "half_life": 50},
        **{"relevance_weight": 1, "recency_weight": 0.1, "importance_weight": 0.05, "summarize_band": None},
    },
    "llm_prompt": {
        **{"max_turns": 6, "max_tokens": 4000, "style": "per_turn", "shortlist": 10, "prompt": None},
        **{"critical_fields": (), "on_state_loss": "fallback", "activate_above": 0.7},
        **{"audit_log": None, "review_rate": 0},
    },
    "mask_tool_results": {"keep_last": 3, "trigger_tokens": 0},
    "summarize": {"trigger_tokens": 4000, "keep_recent": 4, "summary_tokens": 300},
    "hybrid": {
        **{"max_tokens": 4000, "keep_recent": 1, "recency_weight": 3, "half_life": 2},
        **{"value_weight": 0.05, "rerank": 0},
    },
    "langchain_trim": {
        **{"max_tokens": 4000, "strategy": "last", "include_system": False, "allow_partial": False},
        **{"start_on": None, "end_on": None},
    },
    "random": {"max_tokens": 1000, "seed": 0},
    "full": {},
    "empty": {},
}
ENDPOINT = {
    **{"api_key_env": "OPENAI_API_KEY", "concurrency": 2, "timeout": 9, "retries": 1, "temperature": None},
    **{"max_tokens": None, "max_tokens_field": "max_completion_tokens", "structured_output": "json_object"},
    **{"logprobs": True, "context_window": 9000, "input_price": 1, "output_price": 2},
}
SWEEP_FLAGS = [
    "limit=1 probes=1 seed=3 format=golden day_first=true on_error=skip messages_key=null",
    "tolerance=0.1 objective=tokens context_limit=4000 repeats=1 replay_requests=10 include_text=false",
    "tolerance={default:0.05,correctness:0.02} device=cpu tokenizer=openai-community/gpt2 max_spend=5",
    "prices=anthropic prices.input=2.5 prices.output=0 prices.cache_read=0.5 prices.cache_write=1 prices.model=Ours",
    "prices=anthropic_hour prices.cache_seconds=null prices.cache_minimum=0 prices.cache_step=2 prices.caching=false",
    "prices=openai prices.pruner.input=1 prices.pruner.output=2 prices.as_of=2026-01-01",
    "prices=no_cache cluster=local cluster.workers=2 embedder=multilingual",
    "cluster.address=tcp://127.0.0.1:1 embedder=default embedder.model=sentence-transformers/all-MiniLM-L6-v2",
    "grid=budgets strategies=[fifo,top_k] grid.top_k.granularity=[turn,message] grid.fifo.max_tokens=2000",
    "grid=default pruner=local pruner.model=google/flan-t5-small",
    "summariser=local summariser.model=google/flan-t5-small",
    "pruner=endpoint summariser=endpoint embedder=endpoint embedder.input_price=1",
    "answerer=endpoint answerer.model=other judge=deepeval judge.model=wise judge.input_price=2 judge.output_price=8",
    "answerer=custom answerer.function=tests.own_functions.first_words answerer.version=1 judge=ragas",
    "answerer=local answerer.reader=google/flan-t5-small judge=local judge.reader=google/flan-t5-small",
    *(f"endpoint={preset}" for preset in ("openai", "anthropic", "ollama", "vllm", "llama_cpp")),
    " ".join(f"endpoint.{name}={json.dumps(value).strip(chr(34))}" for name, value in ENDPOINT.items()),
]
OWN_STRATEGIES = """
import numpy as np
from pydantic import Field

from prunebench.models.toolkit import Model, Models
from prunebench.pruned import Pruned, Reason
from strategies import Ranking, Request, Strategy
from strategies.selection import select
from strategies.summaries import SUMMARY_LABEL, summarise


class Shortest(Strategy):
    name = "shortest"
    max_tokens: int = Field(1000, ge=1)

    def rank(self, request: Request) -> Ranking:
        sizes = request.models.tokenizer.of_messages(request.history)
        return Ranking(sizes.argsort(kind="stable"), scores=-sizes, max_tokens=self.max_tokens)

    def prefetch(self, requests):
        print("prefetched", len(requests[0].history))


class Marked(Strategy):
    name = "marked"

    def uses(self, models: Models) -> list[Model]:
        return []

    def prune(self, request: Request) -> Pruned:
        pruned = select(request.history, Ranking(np.arange(0)), request.models.tokenizer)
        pruned.reasons[~pruned.kept] = Reason.SUMMARISED
        return pruned.inserting(request.history.format.say(SUMMARY_LABEL + "Biscuit"), before=1)
"""


def test_names():
    from prunebench.pruned import Reason

    import golden_datasets
    import prunebench
    import strategies

    offered = "BudgetError Endpoint EndpointEmbedder Models Ranking Request Strategy create explain names prune"
    assert all(callable(getattr(strategies, name)) for name in offered.split())
    assert {"Source", "load", "to_dataset", "to_deepeval", "to_ragas"} <= set(golden_datasets.__all__)
    assert issubclass(prunebench.BudgetError, prunebench.PrunebenchError)
    assert prunebench.__version__
    assert {*PARAMETERS, "oracle", "custom"} <= set(strategies.names())
    stored = "NOT_CHOSEN NO_ROOM SUMMARISED MASKED CHOSEN PAIRED OPENS ALWAYS_KEPT PROTECTED QUERY"
    assert [Reason(number).name for number in range(10)] == stored.split()
    assert [Reason(number).action for number in (0, 2, 4)] == ["dropped", "summarised", "kept"]
    assert "[HISTORY]" in (ROOT / "strategies/plan_prompt.txt").read_text("utf-8")


@pytest.mark.parametrize("name", PARAMETERS)
def test_parameters_and_their_defaults(name, models):
    from strategies import create, prune

    assert PARAMETERS[name].items() <= create(name).model_dump().items()
    assert prune(LOG, name, models=models, **PARAMETERS[name])[-1] == LOG[-1]


def test_production(server):
    from strategies import BudgetError, Endpoint, EndpointEmbedder, Models, explain, prune

    body = {"request": {"messages": LOG}}
    pruned = prune(body, "sliding_window", turns=1, query="Rain?", format="openai", messages_key="request.messages")
    assert pruned == {"request": {"messages": [LOG[0], LOG[-1]]}}
    explained = explain(LOG, "sliding_window", turns=1)
    assert explained.decisions[1] == ("dropped", None, "not chosen")
    assert explained.decisions[0].action == "kept"
    assert explained.to_log() == [LOG[0], LOG[-1]]
    assert explained.fallback is None
    assert explained.added == []
    with pytest.raises(BudgetError) as refused:
        prune(LOG, "rir", max_tokens=5)
    assert refused.value.required > refused.value.budget == 5
    endpoint = Endpoint(base_url=server.url, model="scripted", **ENDPOINT)
    remote = Models(summariser=endpoint, pruner=endpoint, embedder=EndpointEmbedder(endpoint))
    assert prune(LOG, "top_k", top_k=0, keep_recent=0, models=remote) == [LOG[0], LOG[-1]]


def test_data(small):
    from golden_datasets import Source, load, to_dataset

    options = {"limit": 2, "probes": 1, "seed": 1, "format": "golden", "on_error": "skip", "day_first": True}
    first, _ = load(small, **options)
    assert first.id == "c0"
    assert first.history.messages[1].text == "My dog is called Biscuit."
    assert first.probes[0].question
    assert first.probes[0].references
    assert first.probes[0].evidence
    assert len(list(Source(data=str(small), **options).conversations())) == 2 == len(to_dataset(str(small), **options))
    for name in ("default", "all", "support", "coding", "travel", "assistant", "korean"):
        assert load(name, limit=1)[0].probes


@pytest.mark.parametrize("format", ["openai", "responses", "anthropic"])
def test_check(format, command):
    assert "PASS" in command("check", "strategy=fifo", "histories=3", "seed=1", f"format={format}").out


@pytest.mark.parametrize("flags", SWEEP_FLAGS)
def test_sweep_flags(flags, command, small, server):
    job = [f"data={small}", "limit=1", "probes=1", "strategies=[fifo]", "dry_run=true"]
    job += [f"endpoint.base_url={server.url}", "endpoint.model=any", *["answerer=none"] * ("answerer=" not in flags)]
    ran = command("sweep", *job, *flags.split())
    assert ran.code == 0, ran.err
    assert "needs about" in ran.out, ran.err


def test_runs_gates_and_reports(command, small, cache):
    from reports import build_report
    from runners.gate import assert_gate

    job = [f"data={small}", "answerer=none", "strategy=sliding_window"]
    assert command("sweep", *job, "strategy.turns=9", "out=run").code == 0
    files = {"manifest.json", "cases.jsonl", "conversations.jsonl", "summary.csv", "plots", "report.html"}
    assert files <= {path.name for path in Path("run").iterdir()}
    columns = "strategy,params,metric,mean,ci_low,ci_high,full_mean,drift,drift_low,drift_high,n_cases,n_unscored"
    assert Path("run/summary.csv").read_text().startswith(columns + ",n_conversations")
    assert {"conversation", "probe", "cell", "scores", "decisions"} <= read_lines("run/cases.jsonl")[0].keys()
    for metric in ("evidence_recall", "protected_kept", "valid", "tokens_kept", "cost_ratio"):
        assert means("run", "sliding_window", metric) == [1]
    terms = ["tolerance=0.1", "objective=tokens", "context_limit=4000"]
    assert command("report", "run=run", "against=run", "include_text=false", "out=copy", *terms).code == 0
    page = build_report("run", out="again", against="run", include_text=False, terms={"tolerance": 0.1}, quiet=True)
    assert page == Path("again/report.html")
    assert page.exists()
    assert command("gate", "run=run", "baseline=baseline.json", "update_baseline=true").code == 0
    for flags in ("against=full rule=point", "against=baseline rule=interval", "against=both rule=auto out=gate"):
        assert command("gate", "run=run", "baseline=baseline.json", *flags.split()).code == 0
    assert {"format_version", "verdict", "metric", "cell", "comparisons", "worst_cases"} <= json.loads(
        Path("gate/gate.json").read_text()
    ).keys()
    assert Path("gate/gate.xml").exists()
    assert Path("gate/gate.md").exists()
    with pytest.raises(AssertionError, match="FAIL"):
        assert_gate(*job, "strategy.turns=2", "baseline=baseline.json", f"cache={cache}")


def test_hydras_own_flags(command, small, monkeypatch):
    monkeypatch.setattr("reports.plots.draw_all", lambda *arguments: [])
    assert "answerer:" in command("sweep", "answerer=none", "cache=calls", "--cfg", "job").out
    Path("own/grid").mkdir(parents=True)
    Path("own/grid/mine.yaml").write_text("sliding_window: {turns: [3]}")
    job = [f"data={small}", "answerer=none", "grid=mine", "prices=anthropic,openai"]
    assert command("sweep", "--config-dir", "own", "-m", *job).code == 0
    assert [len(means(folder, "sliding_window", "cost")) for folder in Path("runs").glob("2*")] == [1, 1]


def test_prune_golden_and_calibrate(command):
    log = [user("Find Ann."), *tool_round("a", {}, '{"id": "ZX-4471", "city": "Leeds"}'), assistant("Done.")]
    write_lines("logs.jsonl", [{"id": "one", "messages": log}, {"id": "two", "messages": LOG}])
    own = ["strategy=custom", "strategy.function=tests.own_functions.unchanged", "strategy.kwargs={}"]
    assert json.loads(command("prune", "data=logs.jsonl", "conversation=two", "query=Rain?", *own).out)["id"] == "two"
    assert command("golden", "data=logs.jsonl", "out=set.jsonl", "mask=true", "probes=2").code == 0
    assert "is valid" in command("golden", "data=set.jsonl", "validate=true").out
    ran = command("calibrate", f"data={ROOT / 'docs/examples/labels.csv'}", "part=all", "limit=2", "dry_run=true")
    assert ran.code == 0


def test_a_users_own_strategy_classes(small, cache, tmp_path):
    (tmp_path / "strategies").mkdir()
    (tmp_path / "strategies/shortest.py").write_text(OWN_STRATEGIES)
    job = [f"data={small}", "answerer=none", "strategies=[shortest,marked]", "grid.shortest.max_tokens=[50,1000]"]
    ran = subprocess.run(
        [sys.executable, "-m", "runners.sweep", *job, f"cache={cache}", "out=run"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    assert "prefetched" in ran.stdout, ran.stderr
    assert (
        means(tmp_path / "run", "shortest", "tokens_kept")[1] == 1 > means(tmp_path / "run", "marked", "tokens_kept")[0]
    )


def test_what_came_with_the_curves_and_the_rollout(small, cache, tmp_path):
    import prunebench
    from strategies import prune

    assert prune(LOG, "working_set", keep_tools=["ask"], prompt_cache={"seconds": 3600}, times=False) == LOG
    grid = [{"name": "fifo", "max_tokens": [60, 120]}]
    run = prunebench.sweep(data=small, strategies=grid, answerer="none", cache=str(cache), out=tmp_path / "run")
    assert set(run.curves.axis) == {"max_tokens", "tokens_kept"}
    assert "tokens_kept" in set(run.difference("fifo max_tokens=60", "full").metric)
    control, treated = ([{"id": task, "cost": scale * (1 + task)} for task in range(8)] for scale in (2, 1))
    assert prunebench.compare(control, treated, out=tmp_path / "compared")["cost_ratio"] == pytest.approx(0.5)
