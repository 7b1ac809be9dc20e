"""What ran, and what its figures cannot show."""

import math
from collections import Counter
from pathlib import Path

from prunebench.billing.prices import Prices
from prunebench.deciding import statistics
from prunebench.deciding.extent import Extent, WeakSpot
from prunebench.deciding.scores import Scores
from prunebench.phrases import counted, listed
from reports import wording
from reports.summary import Summary

KINDS_NAMED = 4
SYNTHETIC = "The data is synthetic. Run it on your own chats before you act on it."
THE_READER = (
    "No large model answered. A small local reader stands in for one that overlooks nothing: it is told where each "
    "question's evidence stood, and reads what the pruner left of it, or else the best of what is left. It never sees "
    "the reference. It cannot show a model that a long prompt distracts or a short one helps; answerer=endpoint can."
)


def data_name(scores: Scores) -> str:
    data = scores.manifest.data
    is_a_whole_path = Path(data.name).is_absolute() or data.name.startswith("~")
    name = Path(data.name).name if is_a_whole_path else data.name
    return f"{name} (synthetic)" if data.synthetic else name


def prices_label(scores: Scores) -> str:
    return scores.prices.label if scores.prices else Prices.model_validate(scores.manifest.config["prices"]).label


def what_ran(scores: Scores) -> dict[str, str]:
    models, done, total = scores.manifest.models, len(scores.conversations), scores.manifest.data.conversations
    extent = counted(total, "conversation") if done == total else f"{done:,} of {counted(total, 'conversation')}"
    return {
        "Data": f"{data_name(scores)}: {extent}, {counted(len(scores.probes), 'probe')}",
        "Answerer": wording.without_revisions(models.answerer),
        "Judge": wording.without_revisions(models.judge),
        "Tokens": models.tokenizer,
        "Prices": prices_label(scores),
        "Unscored": f"{scores.unscored_cases:,} of {scores.counts.cases.sum():,.0f} cases",
    }


def basis(scores: Scores, row: int) -> str:
    """What a verdict on this cell rests on."""
    only_inform = [name for name in scores.quality if scores.pruned[row].any() and not scores.at_stake(name, row).any()]
    scored = [scores.about[name] for name in scores.quality if scores.has(name, row) and name not in only_inform]
    kept = [metric.label.lower() for metric in scored if metric.needs == "history"]
    if any(metric.needs != "history" for metric in scored):
        answers = "a model's" if scores.manifest.models.answerer_is_real else "the local reader's"
        return f"It rests on {answers} answers" + (", and on what stayed in the history." if kept else ".")
    if not kept:
        return "It rests on no quality score."
    sentence = f"It rests only on what stayed in the history: {listed(kept)}."
    if not scores.counts.rewritten[row].any():
        return sentence
    return (
        f"{sentence} This pruner rewrites text, and no model has read the rewritten history. "
        "To check that, run it with answerer=actions or answerer=endpoint."
    )


def what_it_prunes(extent: Extent) -> str:
    if not extent.conversations:
        return "It pruned nothing."
    where = f"{extent.conversations:,} of {counted(extent.of_conversations, 'conversation')}"
    if extent.conversations < extent.of_conversations:
        where += f" (the shortest of them has {extent.shortest:,} tokens)"
    requests = f"{extent.requests:,} of {counted(extent.of_requests, 'request')}, in " if extent.requests else ""
    if extent.of_requests and not extent.requests:
        requests = "no recorded request, only those that the probes make, in "
    kinds = [f"{count:,} {kind.replace('_', ' ')}" for kind, count in extent.kinds.items()]
    shown = kinds if len(kinds) <= KINDS_NAMED else [*kinds[: KINDS_NAMED - 1], "others"]
    probes = f"{extent.probes:,} of {counted(extent.of_probes, 'probe')}" + (f": {listed(shown)}" if shown else "")
    return f"It prunes {requests}{where}. The scores are held to the tolerance on the pruned {probes}."


def where_it_suffers(scores: Scores, spot: WeakSpot | None) -> str | None:
    if spot is None:
        return None
    label, elsewhere = scores.about[spot.metric].label.lower(), max(0, spot.loss_elsewhere)
    return f"It loses {spot.loss:.0%} of {label} on {spot.group}, against {elsewhere:.0%} on the rest."


def fallbacks(scores: Scores, row: int) -> list[str]:
    found = Counter({p.reason: count for p, count in scores.problems.items() if p.kind == "fallback" and p.row == row})
    if not found:
        return []
    return [f"{scores.cells[row].label} fell back in {counted(found.total(), 'case')}: {found.most_common(1)[0][0]}"]


def warnings(scores: Scores) -> list[str]:
    """What nobody should act without knowing."""
    manifest, found = scores.manifest, []
    if not manifest.finished:
        found.append(f"This run is {manifest.status}. Its figures cover only the part that was done.")
    if scores.unfit:
        found.append(
            f"No setting can fit {counted(scores.unfit, 'request')} in the context limit, since what must stay is "
            "already over it. They are left out of the scores. clip=true lets a pruner cut a long tool result."
        )
    if skipped := manifest.data.skipped:
        found.append(f"{len(skipped):,} bad records were skipped; manifest.json lists them.")
    if manifest.data.without_tools and manifest.models.answerer.startswith("endpoint"):
        count = manifest.data.without_tools
        found.append(f"{count:,} logs have no tool definitions, so these were inferred from their calls.")
    if any(cell.function or "custom" in (cell.strategy, *cell.flat_params.values()) for cell in scores.cells):
        found.append("If your own function calls a model, those calls are not in its bill.")
    if scores.prices:
        found += [f"Prices: {warning}." for warning in scores.prices.warnings]
    return found


def caveats(summary: Summary) -> list[str]:
    scores, manifest = summary.scores, summary.scores.manifest
    answerer, found = manifest.models.answerer, warnings(scores)
    if answerer != "none" and not manifest.models.answerer_is_real:
        is_todays = manifest.metric_versions.get("correctness") == scores.about["correctness"].version
        found.append(THE_READER if is_todays else "Small local models answered, and not a large one.")
    found += manifest.about_answers
    if answerer == "none":
        found.append("No answers were made. The scores show only what stayed in the history.")
    if summary.is_searched:
        found.append("The search tried most settings on a part of the conversations. search=grid runs them all on all.")
    found += manifest.left_out
    if older := [name for name in scores.metrics if scores.about[name].version > manifest.metric_versions.get(name, 1)]:
        found.append(f"This run has an earlier version of {listed(older)}. Run its sweep again for today's.")
    return [*found, *noise(summary)]


def noise(summary: Summary) -> list[str]:
    scores, repeats = summary.scores, summary.rows_by_strategy["full"][1:]
    drifts = [statistics.drift(*scores.paired(name, row)).mean for row in repeats for name in scores.quality]
    moves = [abs(drift) for drift in drifts if not math.isnan(drift)]
    return [f"Noise: answering again on the full history moved a score by up to {max(moves):.1%}."] if moves else []
