"""Study files: schema, validation, stimuli, editing and templates."""
