"""Past runs: save one, read it step by step, and replay it."""
