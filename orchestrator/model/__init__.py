"""The data that the other layers exchange."""
