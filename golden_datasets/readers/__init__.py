"""One kind of log or outside set a file."""
