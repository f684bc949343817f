"""Where tenants go: hosts, pools, parity and ports."""
