"""What ran, and what its figures cannot show."""

from pathlib import Path

from prunebench.billing.prices import Prices
from prunebench.deciding.scores import Scores
from prunebench.phrases import counted, listed
from reports import wording
from reports.summary import Summary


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
    scored = [scores.about[name] for name in scores.quality if scores.has(name, row)]
    kept = [metric.label.lower() for metric in scored if metric.needs == "history"]
    if any(metric.needs != "history" for metric in scored):
        answers = "small local models'" if scores.manifest.models.answerer.startswith("local") else "a model's"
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


def warnings(scores: Scores) -> list[str]:
    """What nobody should act without knowing."""
    manifest, found = scores.manifest, []
    if not manifest.finished:
        found.append(f"This run is {manifest.status}. Its figures cover only the part that was done.")
    if manifest.data.synthetic:
        found.append("The data is synthetic. Run it on your own logs before you act on it.")
    if skipped := manifest.data.skipped:
        found.append(f"{len(skipped):,} bad records were skipped; manifest.json lists them.")
    if manifest.data.without_tools and manifest.models.answerer.startswith("endpoint"):
        count = manifest.data.without_tools
        found.append(f"{count:,} logs have no tool definitions, so these were inferred from their calls.")
    if scores.prices:
        found += [f"Prices: {warning}." for warning in scores.prices.warnings]
    return found


def caveats(summary: Summary) -> list[str]:
    scores, manifest = summary.scores, summary.scores.manifest
    answerer, found = manifest.models.answerer, warnings(scores)
    if answerer.startswith("local"):
        found.append(
            "Small local models answered. They show whether what an answer needs survived, "
            "not how a large model reacts to a long prompt."
        )
    if answerer == "none":
        found.append("No answers were made. The scores show only what stayed in the history.")
    if summary.is_searched:
        found.append("The search tried most settings on a part of the conversations. search=grid runs them all on all.")
    if "answer_relevancy" in scores.metrics and manifest.models.judge.startswith("local"):
        found.append(
            "* On short answers, the local judge's relevancy is not shown to agree with people. "
            "It only spots a non-answer."
        )
    found += manifest.left_out
    if older := [name for name in scores.metrics if scores.about[name].version > manifest.metric_versions.get(name, 1)]:
        found.append(f"This run has an earlier version of {listed(older)}. Run its sweep again for today's.")
    return [*found, *noise(summary)]


def noise(summary: Summary) -> list[str]:
    repeats = summary.rows_by_strategy["full"][1:]
    moves = [abs(finding.loss) for row in repeats for finding in summary.own.outcomes[row].quality]
    return [f"Noise: answering again on the full history moved a score by up to {max(moves):.1%}."] if moves else []
