defaults:
  - shared/hydra
  - shared/data
  - prices: auto
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

data: ???
tokenizer: openai-community/gpt2   # for logs that record no usage
conversations_per_month: null      # from the log's own dates unless given
json: false
