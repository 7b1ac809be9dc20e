"""What is left of the messages and values that a probe needs."""

from collections.abc import Sequence

import numpy as np

from prunebench.history import History, tools
from prunebench.history.messages import Message
from prunebench.scoring.metrics import Metric
from prunebench.scoring.rewrites import protected_kept, still_said
from prunebench.scoring.trial import ProbeContext, Trial

SHORT_REPLY = 6  # words, as in "yes, go on", which start no new task
LONGEST_TASK = 6  # user messages


class EvidenceRecall(Metric):
    name, label, gates, place = "evidence_recall", "Evidence recall", True, 10
    meaning = "how much of the messages that hold a question's answer is still there"
    kept = "the evidence that the questions need"
    yields_to_answers = True
    version, changed_for_rewrites_alone = 2, True

    def applies(self, context: ProbeContext) -> bool:
        return bool(context.probe.evidence)

    def score(self, trial: Trial) -> float:
        evidence, answer = trial.context.probe.evidence, " ".join(trial.context.probe.references)
        return sum(still_said(trial.result, index, trial.question, answer) for index in evidence) / len(evidence)


class StateKept(Metric):
    name, label, gates, place = "state_kept", "Values kept", True, 11
    meaning = (
        "the share of the ids, names and other values that a reply took from earlier messages that are still there"
    )
    kept = "the values that the next step uses"
    version = 3

    def applies(self, context: ProbeContext) -> bool:
        return bool(context.probe.state) and not all(context.values_in_the_running_step)

    def score(self, trial: Trial) -> float:
        """Even an empty history keeps the running step, so its values earn nothing. To lose one still counts."""
        each = zip(trial.values_kept, trial.context.values_in_the_running_step, strict=True)
        counted = [is_kept for is_kept, is_running in each if not (is_kept and is_running)]
        return sum(counted) / len(counted)


class QuotesKept(Metric):
    name, label, gates, place = "quotes_kept", "Quotes kept", True, 12
    meaning = (
        "the share of the steps that quote earlier text, as an edit does, that still find it, in order and as spaced"
    )
    kept = "the passages that edits quote"
    version = 2

    def applies(self, context: ProbeContext) -> bool:
        return bool(context.probe.quotes)

    def score(self, trial: Trial) -> float:
        return float(all(trial.quotes_kept))


class UserWordsKept(Metric):
    name, label, gates, place = "user_words_kept", "User's words kept", True, 13
    meaning = "how much of what the user said in the agent's running task is still there, with answers to its questions"
    kept = "what the user said in the running task"
    shows_history_kept = False

    def applies(self, context: ProbeContext) -> bool:
        is_an_agents_step = context.probe.question is None and context.conversation.has("calls").any()
        return bool(is_an_agents_step and context.history.query_index is not None)

    def score(self, trial: Trial) -> float:
        history = trial.context.history
        said = history.derived(said_in_the_task)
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
        return min(still_said(trial.result, index) for index in trial.context.probe.evidence)


class ProtectedKept(Metric):
    name, label, place = "protected_kept", "Protected kept", 61
    meaning = "how much of the system prompt and the other protected messages is still there, as written"
    version, changed_for_rewrites_alone = 2, True

    def applies(self, context: ProbeContext) -> bool:
        return bool(context.history.has("protected").any())

    def score(self, trial: Trial) -> float:
        return protected_kept(trial.result)
