"""What is checked before any change."""
