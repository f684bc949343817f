"""Certificates: those that s3fleet issues, and those that the operator supplies."""
