"""How a compiled graph is run: its defaults, its waiting, its streaming, and LangGraph's private names."""
