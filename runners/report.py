"""Rebuild the summary, the plots and the HTML report from a run folder. It needs no model.

prunebench report run=runs/latest-try
prunebench report run=runs/new against=runs/old          what changed, case by case
prunebench report run=runs/new include_text=false out=to-share

tolerance=0.05  objective=cost|tokens  context_limit=TOKENS     decide again under other terms
prices.model=NAME  prices=openai  conversations_per_month=N     price it again
"""

from runners.shell import launch

if __name__ == "__main__":
    launch("report", __doc__)
