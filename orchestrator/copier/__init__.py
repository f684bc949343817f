"""Streamed, verified copies of objects between two servers."""
