# @package _global_
# The commands write their own run folders, so Hydra writes none.
defaults:
  - _self_

hydra:
  output_subdir: null
  run: {dir: .}
  sweep:
    dir: ${oc.env:PRUNEBENCH_SCRATCH,runs}   # a private folder that goes when the command ends
    subdir: .
