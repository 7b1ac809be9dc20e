name: summarize
