"""Caddy, before a node's server or before a whole tenant. playbooks/files/s3fleet_front/ runs it."""
