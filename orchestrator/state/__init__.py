"""What the controller keeps beside the spec: lock file, secrets and certificates."""
