"""`tables=`: the tools with which a model answers from spreadsheets by computing."""
