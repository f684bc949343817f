"""`adopt`: brings a running, hand-installed MinIO under the spec."""
