"""Find saved runs, and add them up, without reading each one."""
