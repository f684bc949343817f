"""Garage's admin API."""
