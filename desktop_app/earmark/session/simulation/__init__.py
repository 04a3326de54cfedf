"""Simulated subjects and their latent scores."""
