"""Sentence roles and subtopics (Choubey and Huang, 2021)."""
