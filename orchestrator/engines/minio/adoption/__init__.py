"""Understanding a hand-installed MinIO well enough to run it just as it runs."""
