"""`code=True`: the model writes Python, in which its tools are functions."""
