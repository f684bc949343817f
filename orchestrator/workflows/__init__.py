"""A file per command, each reading as one list of steps."""
