"""Where tenants run: observing them, and applying plans."""
