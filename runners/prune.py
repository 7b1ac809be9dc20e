"""Print a log pruned, as JSON in its own format. A file of several logs gives one on each line.

prunebench prune data=chat.json strategy=rir strategy.threshold=0.3
prunebench prune data=logs.jsonl conversation=ID strategy=hybrid strategy.max_tokens=1000

query=TEXT   prune for this query, in place of the last user message
"""

from runners.shell import launch

if __name__ == "__main__":
    launch("prune", __doc__)
