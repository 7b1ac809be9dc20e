defaults:
  - shared/hydra
  - shared/data
  - shared/models
  - shared/run
  - answerer: local
  - judge: auto
  - embedder: auto
  - pruner: local
  - summariser: local
  - endpoint: openai
  - strategy: null
  - prices: null
  - cluster: none
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

run: null                # a finished run to gate, with no model
tolerance: null          # this, objective and prices are the run's own with run=, and else as for a sweep
objective: null          # cost or tokens
baseline: null
update_baseline: false
against: auto            # full, baseline or both; auto is the baseline where one is given
rule: auto               # interval or point; auto is point against a baseline from deterministic models
