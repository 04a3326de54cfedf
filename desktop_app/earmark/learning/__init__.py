"""Active learning of preferences: the learner, stimulus spaces, selectors and simulation."""
