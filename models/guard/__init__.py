"""Which articles get no comments, and what a comment may not contain."""
