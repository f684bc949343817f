"""`smoke`: S3 checks on a fleet's tenants, or on one URL."""
