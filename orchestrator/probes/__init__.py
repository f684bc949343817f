"""Questions put to running tenants."""
