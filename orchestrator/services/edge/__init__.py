"""Caddy as the fleet's public entrance. playbooks/files/s3fleet_edge/ runs it."""
