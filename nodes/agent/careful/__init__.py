"""What `careful=True` adds: five nodes, each in the file of its name, and the rules on calls in `rules.py`.

`graphs/careful.py` wires them in. The plain loop imports nothing from here.
"""
