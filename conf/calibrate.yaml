defaults:
  - shared/hydra
  - shared/models
  - answerer: none
  - judge: local
  - embedder: auto
  - pruner: local
  - summariser: local
  - endpoint: openai
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

data: ???
part: auto   # all or held_out; auto is held_out for the public sets that the local judge was fitted on
limit: null
