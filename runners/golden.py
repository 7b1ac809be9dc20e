"""Draft questions or a golden set from your logs, or validate a set that you have edited.

prunebench golden data=logs.jsonl out=questions.csv answerer=endpoint   your model writes a sheet for questions=
prunebench golden data=logs.jsonl out=golden.jsonl                      recorded steps and lookups, with no model
prunebench golden data=golden.jsonl validate=true

probes=N       the most to draft for each conversation; 8 unless given
dry_run=true   print the price, and call no model
mask=true      replace e-mail addresses, phone numbers and keys first; only for a golden set
"""

from runners.shell import launch

if __name__ == "__main__":
    launch("golden", __doc__)
