"""MinIO, and the forks that keep its flags, variables and disk format."""
