"""Power analysis and expected precision of a study, from simulated listeners."""
