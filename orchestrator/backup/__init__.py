"""Takes backups, and reads them. Hosts run this too, so it needs only Python 3.9 and its standard library."""
