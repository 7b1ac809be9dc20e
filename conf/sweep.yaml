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
  - grid: auto
  - prices: auto
  - cluster: none
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

data: null         # the bundled `demo` for a search, and `default` for a grid that you name
strategies: null   # every strategy in the grid unless given; full always runs
search: auto       # staged or grid; auto is grid where you name the strategies, the axes or the grid
