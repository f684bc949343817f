"""The code that runs on hosts. Standard library only, Python 3.9 or later."""
