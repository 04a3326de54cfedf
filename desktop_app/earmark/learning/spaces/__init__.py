"""Stimulus spaces: a finite list of items, or ranges of parameters."""
