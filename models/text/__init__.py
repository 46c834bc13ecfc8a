"""Language, cleaning, sentences and words."""
