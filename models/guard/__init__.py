"""What a comment may not contain."""
