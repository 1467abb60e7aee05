"""What `middleware=[...]` adds: LangChain's hooks, kept under the guards and the budgets.

`hooks` finds them. Each `before_*` and `after_*` hook is a `node`. `model_calls` is the way to ask that `plan` is
handed, and `tool_calls` the way to run that `act` is handed. `graphs/middleware.py` wires them in. The plain loop
imports nothing from here.
"""
