defaults:
  - shared/hydra
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

run: ???
against: null         # another run, to show what changed
out: null             # the run folder unless given
include_text: true
tolerance: null       # these three are the run's own unless given
objective: null
context_limit: null
