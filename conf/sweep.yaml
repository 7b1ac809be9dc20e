defaults:
  - shared/hydra
  - shared/data
  - shared/models
  - shared/run
  - answerer: local
  - judge: local
  - embedder: default
  - pruner: local
  - summariser: local
  - endpoint: openai
  - strategy: null
  - grid: default
  - prices: anthropic
  - cluster: none
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

strategies: null   # every strategy in the grid unless given; full always runs
