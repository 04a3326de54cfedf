"""Numerical core of the group fit: pooled and hierarchical models of pairs and rankings."""
