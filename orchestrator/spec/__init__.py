"""Reading and checking fleet.yml."""
