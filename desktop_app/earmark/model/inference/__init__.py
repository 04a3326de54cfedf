"""Approximate inference: a Gaussian posterior and the marginal likelihood."""
