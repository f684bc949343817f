"""What commands share. A deploy takes survey, decide, propose and apply, in that order."""
