"""What is left of the messages and values that a probe needs."""

from functools import lru_cache

import numpy as np

from prunebench.history.pruned import Pruned
from prunebench.history.text import terms, words
from prunebench.scoring.metrics import Metric
from prunebench.scoring.trial import Posed, Trial


class EvidenceRecall(Metric):
    name, label, gates, place = "evidence_recall", "Evidence recall", True, 10
    meaning = "how much of a probe's evidence is still there"

    def applies(self, posed: Posed) -> bool:
        return bool(posed.probe.evidence)

    def score(self, trial: Trial) -> float:
        evidence, answer = trial.posed.probe.evidence, " ".join(trial.posed.probe.references)
        return sum(still_said(trial.result, index, trial.question, answer) for index in evidence) / len(evidence)


class StateKept(Metric):
    name, label, gates, place = "state_kept", "State kept", True, 11
    meaning = "the share of the ids, paths and other values that a step took from its history that are still there"

    def applies(self, posed: Posed) -> bool:
        return bool(posed.probe.state)

    def score(self, trial: Trial) -> float:
        return sum(trial.values_kept) / len(trial.values_kept)


class QuotesKept(Metric):
    name, label, gates, must_pass, place = "quotes_kept", "Quotes kept", True, False, 12
    meaning = "the share of the steps that quote earlier text, as an edit does, for which all of it is still there"

    def applies(self, posed: Posed) -> bool:
        return bool(posed.probe.quotes)

    def score(self, trial: Trial) -> float:
        return float(all(trial.lines_kept))


class InstructionKept(Metric):
    name, label, place = "instruction_kept", "Instruction kept", 60
    meaning = "whether the message that gave a standing instruction is still there"

    def applies(self, posed: Posed) -> bool:
        return bool(posed.probe.evidence and posed.probe.instruction)

    def score(self, trial: Trial) -> float:
        return min(still_said(trial.result, index) for index in trial.posed.probe.evidence)


class ProtectedKept(Metric):
    name, label, place = "protected_kept", "Protected kept", 61
    meaning = "how much of the system prompt and the other protected messages is still there"

    def applies(self, posed: Posed) -> bool:
        return bool(posed.history.has("protected").any())

    def score(self, trial: Trial) -> float:
        return protected_kept(trial.result)


def protected_kept(pruned: Pruned) -> float:
    protected = np.flatnonzero(pruned.history.has("protected")).tolist()
    return sum(still_said(pruned, index) for index in protected) / len(protected) if protected else 1.0


def still_said(pruned: Pruned, index: int, question: str = "", answer: str = "") -> float:
    """How much of a message's words its rewrite holds or, if it has none, the best message that the pruner added.

    Where the message holds words of the answer, those count most: a clip that keeps all but them has kept nothing.
    """
    if pruned.kept[index] or not pruned.added:
        return float(pruned.kept[index])
    original = pruned.history.messages[index].content
    places = np.flatnonzero(pruned.sources == (index if index in pruned.origins else -1))
    stand_ins = [pruned.added[number - len(pruned.history)].content for number in pruned.order[places]]
    if any(text.split() == original.split() for text in stand_ins):
        return 1.0
    said, asked = _terms(original), _terms(question)
    telling = (said & _terms(answer)) - asked
    wanted = telling | (said & asked) if telling else said
    shares = (_share(wanted, _terms(text)) * (_share(telling, _terms(text)) if telling else 1) for text in stand_ins)
    return max(shares, default=0.0)


@lru_cache(maxsize=1024)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text) or words(text))


def _share(wanted: frozenset[str], found: frozenset[str]) -> float:
    return len(wanted & found) / max(1, len(wanted))
