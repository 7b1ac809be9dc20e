"""What each command does, as a function from its config to its result. A result may have an `exit_code`."""
