"""Active learning: trial selectors and their acquisition functions."""
