"""One line that adds a pruner to a framework. Each file imports its own framework, and this one imports none."""
