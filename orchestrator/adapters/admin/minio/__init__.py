"""MinIO's admin API."""
