"""Gaussian-process priors over scores: covariance functions (kernels) and their means."""
