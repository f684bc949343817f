"""Each command takes a run and a typed request, goes through its phases, and returns a typed result."""
