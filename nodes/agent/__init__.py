"""The agent's nodes, each in the file of its name, and their state.

What they share is in the folders: `guards` judges, `prompt` makes a request, `calls` follows a call from the
model's reply to its result, `acting` starts it, and `report` says what happened. `careful` is an option.
"""
