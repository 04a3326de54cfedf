"""The study designer: edits a study file through forms generated from its schema."""
