"""Takes a plan's steps, under a lease."""
