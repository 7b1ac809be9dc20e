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

data: null         # a search then runs the demo, and a grid that you name runs the bundled `default`
current: null      # the setting that you run today, as fifo or {name:fifo,max_tokens:2000}
strategies: null   # every strategy in the grid unless given; full always runs
search: auto       # staged or grid; auto is grid where you name the strategies, the axes or the grid
