"""The home window: demos, studies, unfinished sessions and tools."""
