"""Talks to a Kubernetes API server. The `kubernetes` package is an extra, so it is imported late."""
