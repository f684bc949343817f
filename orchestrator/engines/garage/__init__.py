"""Garage, behind an HAProxy on each node."""
