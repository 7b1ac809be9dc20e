from strategies.hooks.litellm import Pruning

pruning = Pruning("working_set", breakpoints=True, holdout=0.5, log="pruning.jsonl")
