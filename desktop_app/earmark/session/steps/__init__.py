"""Step logic: base classes, one module per step kind, and `registry`, which lists the kinds."""
