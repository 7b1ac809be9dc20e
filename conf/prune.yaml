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

data: ???
conversation: null   # the id of one log in a file that holds several
query: null          # the last user message unless given
