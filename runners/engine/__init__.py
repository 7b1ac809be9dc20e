"""The plan, the search and the replay loop behind the commands."""
