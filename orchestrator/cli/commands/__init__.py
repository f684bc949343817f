"""Each command's arguments, and the call of the API that they make."""
