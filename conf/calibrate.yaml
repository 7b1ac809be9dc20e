defaults:
  - shared/hydra
  - shared/models
  - answerer: none
  - judge: deepeval
  - embedder: auto
  - pruner: local
  - summariser: local
  - endpoint: openai
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

data: ???
limit: null
