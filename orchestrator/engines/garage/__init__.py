"""Garage, behind an Caddy on each node."""
