"""`files=`: hand tables and charts back to the user, as files in one folder."""
