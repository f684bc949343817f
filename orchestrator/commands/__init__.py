"""A file or package per command, each reading as one list of the steps in `steps`."""
