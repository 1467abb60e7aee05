"""What an agent is made of. The arguments of `build_agent` are checked and prepared here, once."""
