defaults:
  - shared/hydra
  - prices: auto
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

control: null          # logs, or a table of results
treated: null
data: null             # a hook's log, which holds both sides
control_success: null
treated_success: null
run: null              # a sweep's folder
tolerance: 0.05
on_error: stop         # or skip
out: null              # a new folder under runs/ unless given
json: false
