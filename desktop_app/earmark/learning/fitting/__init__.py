"""Model fitting: response formats, observations, the fit strategy and the refit schedule."""
