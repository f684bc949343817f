"""How outcomes read on a terminal, in a log or in a report file."""
