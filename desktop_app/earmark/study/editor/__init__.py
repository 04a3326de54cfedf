"""The designer's model of a study that is being edited."""
