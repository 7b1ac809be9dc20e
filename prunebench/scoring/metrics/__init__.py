"""The metrics by name. `retention` scores what survives pruning, and `answers` what the answerer makes of it."""

LABELS = {
    "faithfulness": "Faithfulness",
    "answer_relevancy": "Answer relevancy",
    "correctness": "Correctness",
    "evidence_recall": "Evidence recall",
    "state_kept": "State kept",
    "instruction_followed": "Instruction followed",
    "instruction_kept": "Instruction kept",
    "protected_kept": "Protected kept",
    "abstention_rate": "Abstention rate",
    "valid": "Valid",
    "tokens": "Prompt tokens",
    "tokens_kept": "Tokens kept",
    "pruner_tokens": "Pruner's tokens",
    "cost": "Cost ($ a conversation)",
    "cost_ratio": "Cost over no pruning",
    "prune_ms": "Pruning time (ms)",
    "fallback_rate": "Fallback rate",
}
# What the gate and the recommendation hold to the tolerance. Each runs from 0 to 1, and higher is better.
QUALITY = ("faithfulness", "answer_relevancy", "correctness", "evidence_recall", "state_kept", "instruction_followed")
UNBOUNDED = ("tokens", "tokens_kept", "pruner_tokens", "cost", "cost_ratio", "prune_ms")
PER_CONVERSATION = ("cost", "pruner_tokens", "prune_ms")  # from the turn-by-turn replay
