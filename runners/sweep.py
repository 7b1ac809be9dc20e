"""Compare pruners over a grid of settings, write a run folder, and recommend one.

prunebench sweep                              a bundled set, local models, no key
prunebench sweep data=chats.jsonl questions=questions.csv   your chats, and a sheet of questions about them
prunebench sweep data=logs/ answerer=none     your logs, with only the scores that need no answer
prunebench sweep 'strategies=[fifo,rir]' 'grid.rir.threshold=[0.3,0.4]'
prunebench sweep answerer=endpoint judge=deepeval dry_run=true

data=NAME|FILE|FOLDER|hf:NAME   bundled: demo, starter, default, all, support, coding, travel, assistant, korean
limit=N  probes=N               the first N conversations; a seeded sample of N probes from each
strategies=[A,B]                which strategies; full always runs
grid.STRATEGY.PARAMETER=[1,2]   a strategy's axes
search=staged|grid  'metrics=[my_module.function]'  'rules=[bound_thinking,alternate]'
answerer=local|endpoint|actions|custom|none    judge=local|deepeval|ragas
endpoint.base_url=URL  endpoint.model=NAME  max_spend=DOLLARS  repeats=N
prices.model=NAME  conversations_per_month=N  objective=cost|tokens  context_limit=TOKENS
out=DIR  cache=DIR  cluster=local
"""

from runners.shell import launch

if __name__ == "__main__":
    launch("sweep", __doc__)
