"""The exercises: the project that a learner fills in, and what judges it."""
