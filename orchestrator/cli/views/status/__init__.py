"""The fleet's state, on a terminal or as a page."""
