"""Readers that convert sessions, exports and other tools' tables to a `Dataset`."""
