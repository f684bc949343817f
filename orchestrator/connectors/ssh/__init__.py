"""Routes to hosts, and the connector that keeps SSH sessions open on them."""
