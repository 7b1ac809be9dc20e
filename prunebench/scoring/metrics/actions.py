"""Whether an agent takes the same next step on the pruned history as on the full one."""

import json
from collections.abc import Iterator, Sequence

from prunebench.errors import Unscored
from prunebench.history import tools
from prunebench.history.messages import ToolCall
from prunebench.history.pruned import whole
from prunebench.models.replies import calls_in
from prunebench.scoring.answerers import Asked
from prunebench.scoring.judges import Judge, Score
from prunebench.scoring.metrics import Mark, Metric
from prunebench.scoring.trial import ProbeContext, Trial
from prunebench.scoring.values import identifiers

Action = frozenset[tuple[str, ...]]
PROSE_WORDS = 8


class OfAction(Metric):
    needs = "endpoint"

    def applies(self, context: ProbeContext) -> bool:
        is_an_agents_step = context.probe.question is None and context.conversation.has("calls").any()
        return bool(context.answerer and context.answerer.acts and is_an_agents_step)


class SameAction(OfAction):
    name, label, gates, share, place = "same_action", "Same action", True, False, 4
    meaning = (
        "1, less how much more often the next tool call differs after pruning than between two tries with no pruning"
    )
    kept, gist, version = "the agent's own next steps", "makes the same tool call", 2
    rests_on = "tool_call_rate"  # a model that never calls a tool agrees with itself, whatever was pruned
    void_because = "the model has called no tool; check that its server offers it the log's tools"

    def score_all(self, trials: Sequence[Trial], judge: Judge | None) -> list[Mark]:
        """If pruning changes nothing, all three replies are draws from one distribution, and the mean is 1."""
        changed = [trial for trial in trials if not trial.result.unchanged]
        on_full = _on_full_history(changed)
        marks: dict[Trial, Mark] = {}
        for trial, action in zip(
            changed, _actions([Asked(t.result, 0, t.cell) for t in changed], changed), strict=True
        ):
            first, second = on_full[trial.context]
            if failure := next((each for each in (action, first, second) if isinstance(each, Unscored)), None):
                marks[trial] = failure
            else:
                value = 1 + ((action == first) + (action == second)) / 2 - (first == second)
                marks[trial] = Score(value, "" if value >= 1 else f"{_words(action)}, in place of {_words(first)}")
        return [marks.get(trial, 1.0) for trial in trials]


class SelfAgreement(OfAction):
    name, label, pattern, place = "self_agreement", "Agrees with itself", "{:.0%}", 5
    meaning = "how often two tries with no pruning make the same tool call, on the steps that some cell pruned"

    def score_all(self, trials: Sequence[Trial], judge: Judge | None) -> list[Mark]:
        on_full = _on_full_history([trial for trial in trials if not trial.result.unchanged])
        agrees = {
            context: float(a == b)
            for context, (a, b) in on_full.items()
            if isinstance(a, frozenset) and isinstance(b, frozenset)
        }
        return [agrees.get(trial.context) for trial in trials]


class ToolCallRate(OfAction):
    name, label, pattern, place = "tool_call_rate", "Calls a tool", "{:.0%}", 6
    meaning = "how often the model calls a tool with no pruning, on the steps that some cell pruned"

    def score_all(self, trials: Sequence[Trial], judge: Judge | None) -> list[Mark]:
        rates = {}
        for context, tries in _on_full_history([trial for trial in trials if not trial.result.unchanged]).items():
            if actions := [action for action in tries if isinstance(action, frozenset)]:
                rates[context] = sum(map(bool, actions)) / len(actions)
        return [rates.get(trial.context) for trial in trials]


def _on_full_history(trials: Sequence[Trial]) -> dict[ProbeContext, list[Action | Unscored]]:
    """Two tries at each step, the second straight after the first, while its prompt is cached."""
    steps = [context for context in dict.fromkeys(trial.context for trial in trials) if not context.actions]
    found = _actions([Asked(whole(context.history), sample, "full") for context in steps for sample in (0, 1)], trials)
    for number, context in enumerate(steps):
        context.actions = found[2 * number : 2 * number + 2]
    return {trial.context: trial.context.actions for trial in trials}


def _actions(requests: Sequence[Asked], trials: Sequence[Trial]) -> list[Action | Unscored]:
    answerer = trials[0].context.answerer if requests else None
    return [
        reply if isinstance(reply, Unscored) else action_of(reply)
        for reply in (answerer.answer(requests) if answerer else [])
    ]


def action_of(reply: str) -> Action:
    """Each call's tool, and what matters of its arguments: short values whole, and the ids and paths in prose."""
    return frozenset((name, *sorted(set(_telling(arguments)))) for name, arguments in calls_in(reply))


def _telling(arguments: object) -> Iterator[str]:
    if not isinstance(arguments, dict):
        return
    for key, given in arguments.items():
        if tools.is_commentary(key):
            continue
        for value in ToolCall("", "", json.dumps(given)).values:
            text = " ".join(str(value).split())
            for part in identifiers(text) if text.count(" ") >= PROSE_WORDS else [text]:
                yield f"{key}={part}"


def _words(action: Action | Unscored) -> str:
    calls = sorted(action) if isinstance(action, frozenset) else []
    return "; ".join(f"{name}({', '.join(values)})" for name, *values in calls)[:300] or "a reply with no call"
