"""The checks that `smoke` makes on one endpoint."""
