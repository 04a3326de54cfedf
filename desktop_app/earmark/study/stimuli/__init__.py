"""Finding, describing and processing a study's stimuli."""
