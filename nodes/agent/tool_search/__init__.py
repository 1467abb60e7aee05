"""`tool_search=True`: show the model a few tools, and let it find the others."""
