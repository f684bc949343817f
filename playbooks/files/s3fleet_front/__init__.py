"""Runs on hosts, as the tenant: Caddy, and behind it an engine's server or a tenant's nodes."""
