"""`render`: each tenant's files, for review."""
