# @package _global_
out: null              # a new folder under runs/ unless given
tolerance: 0.05        # or by metric: tolerance={default:0.05,correctness:0.02}
objective: cost        # or tokens
context_limit: null    # tokens; rules out the cells that overflow it
repeats: 0             # how many more times to answer on the full history, to show the model's own noise
replay_requests: 400   # a conversation with more requests is billed from a sample of this size
workers: null          # processes for a large run with local models; one for each core, up to four, unless given
dry_run: false
include_text: true
metrics: []            # your own, as my_package.module.function
conversations_per_month: null   # for dollars a month; from the log's own dates unless given
