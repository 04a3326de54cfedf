"""Adaptive listening tests: Gaussian-process preference learning with active trial selection."""

# Lazy, so that `earmark --help` does not import numpy.
lazy from earmark.learning.joint import JointLearner
lazy from earmark.learning.learner import Learner
lazy from earmark.learning.spaces.box import Box
lazy from earmark.learning.spaces.items import Items

__all__ = ["Box", "Items", "JointLearner", "Learner"]
