"""What ran, what its figures cannot show, and which questions were not scored."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from prunebench.billing.money import Money
from prunebench.billing.prices import Prices
from prunebench.deciding import comparison
from prunebench.deciding.scores import Scores
from prunebench.deciding.weak_spots import weak_spot
from prunebench.phrases import counted, listed
from prunebench.store import RunFolder
from prunebench.store.privacy import shareable
from reports import wording
from reports.analysis import Analysis
from reports.summary import Listing

QUESTION_CHARACTERS = 120
THE_READER = (
    "A small local reader stands in for a model that overlooks nothing. It is told where each answer stood, and reads "
    "what the pruner left. It is scored only on the questions that it gets right with no pruning. On natural chats it "
    "overstates a loss, by up to two times."
)
SEES_A_THIRD = (
    "With no model and no questions, this rests on the ids and names that replies reuse (state_kept), which sees only "
    "about a third of the turns that forget."
)


def data_name(scores: Scores) -> str:
    data = scores.manifest.data
    is_a_whole_path = Path(data.name).is_absolute() or data.name.startswith("~")
    return Path(data.name).name if is_a_whole_path else data.name


def data_line(scores: Scores) -> str:
    kind = "synthetic " * scores.manifest.data.synthetic + wording.unit(scores)
    questions = sum(probe.is_a_question for probe in scores.probes)
    probes = counted(questions, "question") if questions else counted(len(scores.probes), "step")
    return f"{counted(len(scores.conversations), kind)}, {probes}"


def prices_label(scores: Scores) -> str:
    return scores.prices.label if scores.prices else Prices.model_validate(scores.manifest.config["prices"]).label


def money_of(scores: Scores) -> Money | None:
    """None for a run that was stored without it."""
    return Money(scores.audit, scores.prices.are_listed) if scores.audit.modelled and scores.prices else None


def what_ran(scores: Scores) -> list[str]:
    manifest, models = scores.manifest, scores.manifest.models
    found = [
        f"Data: {data_name(scores)}, with {data_line(scores)}.",
        f"Answerer: {wording.without_revisions(models.answerer)}. Judge: {wording.without_revisions(models.judge)}.",
        f"Tokens: {models.tokenizer}. Prices: {prices_label(scores)}.",
    ]
    older = [name for name in scores.metrics if scores.about[name].version > manifest.metric_versions.get(name, 1)]
    if older:
        found.append(f"This run has an earlier version of {listed(older)}. Run its sweep again for today's.")
    elif models.answerer != "none" and not models.answerer_is_real:
        found.append(THE_READER)
    if manifest.config.get("questions") == "draft":
        found.append("A model drafted the questions, so they are model-labelled. The run folder has questions.csv.")
    if manifest.data.without_tools and models.answerer.startswith("endpoint"):
        found.append(f"{counted(manifest.data.without_tools, 'log')} had no tool definitions, so these were inferred.")
    return [*found, *manifest.about_answers, *manifest.left_out, *_noise(scores)]


def _noise(scores: Scores) -> list[str]:
    repeats = [row for row, cell in enumerate(scores.cells) if row and cell.strategy == "full"]
    drifts = [comparison.drift(scores, name, row).mean for row in repeats for name in scores.quality]
    moves = [abs(drift) for drift in drifts if not math.isnan(drift)]
    return [f"Noise: answering again on the full history moved a score by up to {max(moves):.1%}."] if moves else []


def where_it_suffers(analysis: Analysis, row: int) -> list[str]:
    if not (spot := weak_spot(analysis.scores, row, analysis.goal)):
        return []
    loss = wording.share_of(analysis.scores.about[spot.metric], spot.loss)
    return [f"Against no pruning, it loses {loss} on {spot.group}, and {max(0, spot.loss_elsewhere):.0%} on the rest."]


def sees_little(scores: Scores) -> list[str]:
    is_scored_otherwise = "nothing_forgotten" in scores.metrics or any(probe.is_a_question for probe in scores.probes)
    return [] if is_scored_otherwise or wording.unit(scores) != "chat" else [SEES_A_THIRD]


def no_times(scores: Scores, row: int, against: int) -> list[str]:
    change = comparison.drift(scores, "cost_without_cache", row, against).mean
    if math.isnan(change) or not scores.prices or not any(each.caching for each in scores.prices.used.values()):
        return []
    effect = f"save {-change:z.0%}" if change <= 0 else f"cost {change:.0%} more"
    untimed = sum(not conversation.times for conversation in scores.conversations)
    which = "The log has" if untimed == len(scores.conversations) else f"{untimed:,} of the logs have"
    return [f"{which} no times, so the cost assumes no pauses. With no prompt cache, it would {effect}."]


def warnings(scores: Scores, rows: Iterable[int]) -> list[str]:
    """What nobody should act without knowing, for a screen that shows these cells."""
    manifest, money, found = scores.manifest, money_of(scores), []
    if scores.unfit:
        found.append(
            f"No setting can fit {counted(scores.unfit, 'request')} in the context limit, since what must stay is "
            "already over it. They are left out of the scores. clip=true lets a pruner cut a long tool result."
        )
    if skipped := manifest.data.skipped:
        found.append(f"{len(skipped):,} bad records were skipped; manifest.json lists them.")
    for row in dict.fromkeys(rows):
        found += fallbacks(scores, row)
    if any(cell.function or "custom" in (cell.strategy, *cell.flat_params.values()) for cell in scores.cells):
        found.append("If your own function calls a model, those calls are not in its bill.")
    if money and money.mismatch:
        found.append(money.mismatch)
    return found + [f"Prices: {warning}." for warning in (scores.prices.warnings if scores.prices else ())]


def fallbacks(scores: Scores, row: int) -> list[str]:
    found = Counter({p.reason: count for p, count in scores.problems.items() if p.kind == "fallback" and p.row == row})
    if not found:
        return []
    return [f"{scores.cells[row].label} fell back {counted(found.total(), 'time')}: {found.most_common(1)[0][0]}"]


def not_scored(analysis: Analysis, rows: Iterable[int]) -> list[Listing]:
    """A listing for each reason."""
    by_reason: dict[str, dict[str, None]] = defaultdict(dict)
    for row in rows:
        for probe, reason in comparison.not_scored(analysis.scores, row).items():
            by_reason[reason][analysis.scores.probes[probe].name] = None
    return named(analysis, {f"Not scored, because {reason}": [*names] for reason, names in by_reason.items()})


def named(analysis: Analysis, groups: dict[str, list[str]]) -> list[Listing]:
    """The probes of each group by their names and, where the run has them, their questions."""
    wanted, questions = {name for names in groups.values() for name in names}, {}
    for result in RunFolder(analysis.folder).results() if wanted and analysis.scores.manifest.include_text else ():
        if any(f"{result.stretch.id}/{probe.id}" in wanted for probe in result.stretch.probes):
            for probe in shareable(result, include_text=True).stretch.probes:
                if probe.question:
                    questions[f"{result.stretch.id}/{probe.id}"] = f' "{probe.question[:QUESTION_CHARACTERS]}"'
    return [
        Listing(f"{title} ({len(names):,})", [name + questions.get(name, "") for name in names])
        for title, names in groups.items()
        if names
    ]


def to_ask_a_model(scores: Scores) -> str:
    """The settings to add. A run whose summariser is an endpoint already names one that could answer."""
    config, models = scores.manifest.config, scores.manifest.models
    if models.answerer_is_real and not models.judges_a_real_model:
        return "judge=deepeval"
    settings = ["answerer=endpoint"]
    if config["summariser"]["name"] == "endpoint":
        server = config["endpoint"] | config["summariser"]
        settings += [f"endpoint.base_url={server['base_url']}", f"endpoint.model={server['model']}"]
    return " ".join(settings)
