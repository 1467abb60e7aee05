"""The agent's nodes, each in the file of its name, and their state.

What they share is in the folders: `prompt` makes a request, `guards` judges, `calls` follows a call from the model's
reply to its result, and `report` says what happened. `careful`, `middleware`, `reconcile` and `structured` are options.
"""
