"""What each command does, as a function from its config to its exit code."""
