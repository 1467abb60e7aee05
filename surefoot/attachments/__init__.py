"""Files that a user adds to one conversation: documents to search, tables to query, and pictures."""
