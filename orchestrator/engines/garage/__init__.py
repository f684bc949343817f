"""Garage, behind an Caddy on each node."""

ADMIN_PATH = "/_garage"  # no bucket's name has an underscore
