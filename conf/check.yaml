defaults:
  - shared/hydra
  - shared/data
  - shared/models
  - answerer: none
  - judge: auto
  - embedder: auto
  - pruner: local
  - summariser: local
  - endpoint: openai
  - strategy: hybrid
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

data: null        # real logs to try beside the generated histories
histories: 300    # how many to generate
