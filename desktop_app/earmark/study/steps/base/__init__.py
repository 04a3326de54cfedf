"""The base classes and mixins of the step schemas."""
