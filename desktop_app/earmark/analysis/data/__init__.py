"""Answers and datasets as the analysis holds them in memory."""
