"""Whether a provider would take the pruned history, and what it takes in tokens, dollars and time."""

from prunebench.errors import Unscored
from prunebench.scoring.metrics import Metric, Needs
from prunebench.scoring.trial import Trial


class Valid(Metric):
    name, label, pattern, place = "valid", "Valid", "{:.3f}", 70
    meaning = "1 if the provider would accept the history"

    def score(self, trial: Trial) -> float:
        made, inherited = trial.faults
        if inherited and not made:
            raise Unscored(f"a fault of the input, not of the pruner ({inherited[0]})")
        return float(not made)


class Expense(Metric):
    higher_is_better, share = False, False
    needs: Needs = "bill"


class Tokens(Expense):
    name, label, pattern, place, needs = "tokens", "Prompt tokens", "{:,.0f}", 71, "history"

    def score(self, trial: Trial) -> float:
        return trial.tokens


class TokensKept(Expense):
    name, label, pattern, place, needs = "tokens_kept", "Tokens kept (mean share)", "{:.0%}", 72, "history"
    meaning = "a prompt's tokens as a share of the full history's, averaged over probes"

    def score(self, trial: Trial) -> float:
        return trial.tokens / trial.full_tokens


class PrunerTokens(Expense):
    name, label, pattern, place = "pruner_tokens", "Pruner's tokens", "{:,.0f}", 73


class Cost(Expense):
    name, label, pattern, place = "cost", "Cost ($ a conversation)", "${:,.3f}", 74
    meaning = "with prompt caching and the pruner's own calls"


class CostRatio(Expense):
    name, label, pattern, place = "cost_ratio", "Cost over no pruning", "{:.2f}×", 75
    meaning = "the bill, with prompt caching and the pruner's own calls, over the bill with no pruning"


class CostWithRereads(Expense):
    name, label, pattern, place = "cost_with_rereads", "Cost with re-reads ($)", "${:,.3f}", 76
    meaning = "with what a step lost fetched once, in one more request, and then sent until it is pruned again"
    version = 2


class CostRatioWithRereads(Expense):
    name, label, pattern, place = "cost_ratio_with_rereads", "Cost with re-reads over no pruning", "{:.2f}×", 77
    meaning = "the bill, with what the agent would fetch again, over the bill with no pruning"
    version = 2


class CostWithoutCache(Expense):
    name, label, pattern, place = "cost_without_cache", "Cost with no cache ($)", "${:,.3f}", 78
    meaning = "for a log with no times, which cannot show whether a prompt cache would have lapsed"


class PruningTime(Expense):
    name, label, pattern, place = "prune_ms", "Pruning time (ms)", "{:,.1f}", 80


class FallbackRate(Metric):
    name, label, pattern, place, higher_is_better = "fallback_rate", "Fallback rate", "{:.0%}", 81, False

    def score(self, trial: Trial) -> float:
        return float(bool(trial.result.fallback))
