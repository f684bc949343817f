"""Drains and rebalances, watched and proved."""
