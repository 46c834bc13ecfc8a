"""Comments: plan, write, check."""
