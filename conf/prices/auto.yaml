# The prices of the log's own model. prices.model=NAME chooses another; docs/cost.md lists what else can be set.
preset: auto
