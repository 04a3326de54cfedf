"""The base model of the study schema, and the types that several steps share."""
