"""`migrate`: a verified copy from one server to another."""
