"""`adopt`, and the takeover that the next deploy makes."""
