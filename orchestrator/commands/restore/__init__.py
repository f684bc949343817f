"""`restore`: fills a tenant from a backup."""
