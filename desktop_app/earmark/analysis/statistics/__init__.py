"""Estimates and tests: group and individual scores, ratings, discrimination and bias."""
