"""A call's way from the model's reply to its result."""
