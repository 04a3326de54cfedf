"""The experimenter's window."""
