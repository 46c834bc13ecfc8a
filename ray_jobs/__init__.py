"""Work on a Ray cluster: reading articles, scoring them and training models."""
