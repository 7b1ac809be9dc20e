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
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

data: ???
out: null
probes: null  # the most questions, and recorded steps, to keep for each conversation; 8 unless given
dry_run: false
mask: false   # replace e-mail addresses, phone numbers and keys
validate: false   # only read the data, and name the line of any mistake
