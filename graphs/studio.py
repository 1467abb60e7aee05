"""The graphs that `langgraph.json` exports. The server brings the checkpointer and the store."""

from surefoot.server.served import served_graphs

agent, rag, distill = (served_graphs()[name] for name in ("agent", "rag", "distill"))
