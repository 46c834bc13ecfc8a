"""Measures of a model's output, and plots."""
