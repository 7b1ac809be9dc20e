"""Compare pruners over a grid of settings, write a run folder, and say which to use.

prunebench sweep                                                the demo, with local models and no key
prunebench sweep data=chats.jsonl questions=questions.csv current=fifo     your logs, against today's setting
prunebench sweep data=chats.jsonl answerer=endpoint questions=draft dry_run=true     the price with your model
prunebench sweep data=logs/ answerer=none                       only the scores that need no answer
prunebench sweep 'strategies=[fifo,rir]' 'grid.rir.threshold=[0.3,0.4]'

data=NAME|FILE|FOLDER|hf:NAME   a NAME is a bundled set, such as demo_chats, demo, starter, default or all
questions=FILE|draft            a sheet of questions; with draft, your model writes it
current=NAME                    today's setting, or with parameters: 'current={name:fifo,max_tokens:2000}'
limit=N  probes=N               the first N conversations; a seeded sample of N probes from each
strategies=[A,B]                which strategies; full always runs
grid.STRATEGY.PARAMETER=[1,2]   a strategy's axes
search=staged|grid  'metrics=[my_module.function]'  'rules=[bound_thinking,alternate]'
answerer=local|endpoint|actions|custom|none    judge=deepeval|ragas|local (local means that no model judges)
endpoint.base_url=URL  endpoint.model=NAME  max_spend=DOLLARS  repeats=N
prices.model=NAME  conversations_per_month=N  objective=cost|tokens  context_limit=TOKENS
out=DIR  cache=DIR  workers=N  cluster=local
"""

from runners.shell import launch

if __name__ == "__main__":
    launch("sweep", __doc__)
