"""Arguments and presentation; no decisions."""
