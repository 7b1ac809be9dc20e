"""What each conversation really cost: from logs, from a table of results, or from a hook's own log."""
