"""Likelihoods: the probability of a response given the latent scores."""
