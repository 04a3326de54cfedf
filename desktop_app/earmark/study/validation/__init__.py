"""Loading a study, and validating it and its files before a session."""
