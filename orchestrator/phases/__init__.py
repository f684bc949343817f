"""What commands share. A deploy takes observe, decide, preflight, plan and carry_out, in that order."""
