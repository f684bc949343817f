"""Routes to hosts, and the sessions that run the host code over them."""
