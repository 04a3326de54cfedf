"""The append-only session log: file format, typed events, writing and parsing."""
