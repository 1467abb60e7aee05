"""Steering: a user speaks while the run is under way. It is wired in where the agent has a checkpointer."""
