"""Reading, writing and patching YAML, with line numbers and comments preserved."""
