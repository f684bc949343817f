"""Pure decisions: no I/O, clock or randomness."""
