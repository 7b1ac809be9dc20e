"""Other people's pruners. Their output is scored as it is."""
