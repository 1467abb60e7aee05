"""`skills=`: folders in the Agent Skills format, which the model reads when it needs them."""
