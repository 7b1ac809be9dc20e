"""What is left of the messages and values that a probe needs."""

from collections.abc import Sequence

import numpy as np

from prunebench.errors import Unscored
from prunebench.history import History, tools
from prunebench.history.messages import Message
from prunebench.scoring.metrics import Metric
from prunebench.scoring.retelling import NEEDS_A_MODEL
from prunebench.scoring.rewrites import protected_kept, still_said
from prunebench.scoring.trial import ProbeContext, Trial

SHORT_REPLY = 6  # words, as in "yes, go on", which start no new task
LONGEST_TASK = 6  # user messages
NO_EVIDENCE = "no message was found that states its answer; mark its evidence, or use answerer=endpoint"
UNCERTAIN_EVIDENCE = (
    "several messages have its answer's words, and only some are left; mark its evidence, or use answerer=endpoint"
)


class EvidenceRecall(Metric):
    name, label, gates, place = "evidence_recall", "Evidence recall", True, 10
    meaning = "the share of the facts that a question needs which some message still states"
    plain_label, kept, gist = "Facts kept", "the facts that the questions need", "the answer is still sent"
    yields_to_answers = True
    version, changed_for_rewrites_alone = 2, True

    def applies(self, context: ProbeContext) -> bool:
        probe = context.probe
        return bool(probe.facts) or (probe.is_a_question and probe.answerable)

    def score(self, trial: Trial) -> float:
        if not trial.facts_left:
            raise Unscored(NO_EVIDENCE)
        if trial.needs_a_model:
            raise Unscored(NEEDS_A_MODEL)
        if not trial.context.probe.facts_are_certain and any(min(left) < max(left) for left in trial.facts_left):
            raise Unscored(UNCERTAIN_EVIDENCE)
        return sum(map(max, trial.facts_left)) / len(trial.facts_left)


class StateKept(Metric):
    name, label, gates, place = "state_kept", "Values kept", True, 11
    meaning = (
        "the share of the ids, names and other values that a reply took from earlier messages that are still there"
    )
    kept, gist = "the values that the next step uses", "ids and names are still sent"
    yields_to_answers = True
    version = 3

    def applies(self, context: ProbeContext) -> bool:
        return bool(context.probe.state) and not all(context.values_in_the_running_step)

    def score(self, trial: Trial) -> float:
        """Even an empty history keeps the running step, so its values earn nothing. To lose one still counts."""
        if trial.needs_a_model:
            raise Unscored(NEEDS_A_MODEL)
        each = zip(trial.values_kept, trial.context.values_in_the_running_step, strict=True)
        counted = [is_kept for is_kept, is_running in each if not (is_kept and is_running)]
        return sum(counted) / len(counted)


class QuotesKept(Metric):
    name, label, gates, place = "quotes_kept", "Quotes kept", True, 12
    meaning = (
        "the share of the steps that quote earlier text, as an edit does, that still find it, in order and as spaced"
    )
    kept, gist = "the passages that edits quote", "edits find their text"
    version = 2

    def applies(self, context: ProbeContext) -> bool:
        return bool(context.probe.quotes)

    def score(self, trial: Trial) -> float:
        return float(all(trial.quotes_kept))


class UserWordsKept(Metric):
    name, label, gates, place = "user_words_kept", "User's words kept", True, 13
    meaning = "how much of what the user said in the agent's running task is still there, with answers to its questions"
    kept, gist = "what the user said in the running task", "the task is still sent"
    shows_history_kept = False

    def applies(self, context: ProbeContext) -> bool:
        is_an_agents_step = context.probe.question is None and context.conversation.has("calls").any()
        return bool(is_an_agents_step and context.history.query_index is not None)

    def score(self, trial: Trial) -> float:
        history = trial.context.history
        said = history.derived(said_in_the_task)
        if any(trial.retells(index) and still_said(trial.result, index) < 1 for index in said):
            raise Unscored(NEEDS_A_MODEL)
        return sum(still_said(trial.result, index) for index in said) / len(said)


def said_in_the_task(history: History) -> list[int]:
    """The current request and, for as long as the user only replied to the agent, the message before it."""
    said = []
    for index in reversed(np.flatnonzero(history.has("asks")).tolist()[-LONGEST_TASK:]):
        said.append(index)
        follows_a_question = index > 0 and "?" in history.messages[index - 1].text[-200:]
        if not follows_a_question and len(history.messages[index].own_words.split()) > SHORT_REPLY:
            break
    asking = history.column(_ask_the_user)
    in_an_asking_unit = history.units_with(asking)[history.unit_of]
    answers = np.flatnonzero(in_an_asking_unit & history.has("tool"))
    return sorted({*said, *answers[answers > said[-1]].tolist()})


def _ask_the_user(messages: Sequence[Message]) -> np.ndarray:
    return np.array([any(map(tools.asks_the_user, message.calls)) for message in messages])


class InstructionKept(Metric):
    name, label, place = "instruction_kept", "Instruction kept", 60
    meaning = "whether the message that gave a standing instruction is still there"
    version, changed_for_rewrites_alone = 2, True

    def applies(self, context: ProbeContext) -> bool:
        return bool(context.probe.evidence and context.probe.instruction)

    def score(self, trial: Trial) -> float:
        if trial.needs_a_model:
            raise Unscored(NEEDS_A_MODEL)
        return min(map(max, trial.facts_left))


class ProtectedKept(Metric):
    name, label, place = "protected_kept", "Protected kept", 61
    meaning = "how much of the system prompt and the other protected messages is still there, as written"
    version, changed_for_rewrites_alone = 2, True

    def applies(self, context: ProbeContext) -> bool:
        return bool(context.history.has("protected").any())

    def score(self, trial: Trial) -> float:
        return protected_kept(trial.result)
