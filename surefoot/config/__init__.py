"""What `build_agent` makes of its arguments. They are checked and prepared here, once."""
