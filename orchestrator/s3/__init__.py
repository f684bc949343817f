"""Verified HTTPS to a tenant, and the S3 checks made over it."""
