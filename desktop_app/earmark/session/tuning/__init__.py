"""Searches and threshold tracks over a processor's settings: response modes and results."""
