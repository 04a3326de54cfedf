"""The result of a panel that is still being recruited, and its precision."""
