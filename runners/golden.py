"""Draft a golden set from your logs, or validate one that you have edited.

prunebench golden data=logs.jsonl out=golden.jsonl                     by rule, with no model
prunebench golden data=logs.jsonl out=golden.jsonl answerer=endpoint   a model writes and checks questions
prunebench golden data=golden.jsonl validate=true

probes=N     the most to draft for each conversation
mask=true    replace e-mail addresses, phone numbers and keys first
"""

from runners.shell import launch

if __name__ == "__main__":
    launch("golden", __doc__)
