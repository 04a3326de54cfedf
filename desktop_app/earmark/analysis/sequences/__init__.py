"""Predictability of sequences, after Jensen (2012), papers A and B."""
