defaults:
  - shared/hydra
  - prices: null
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

run: ???
against: null         # another run, to show what changed
out: null             # the run folder unless given
include_text: null    # this and the rest are the run's own unless given
tolerance: null
objective: null
context_limit: null
conversations_per_month: null
