"""`tables=`: load the CSV files and workbooks of a folder into SQLite, and query them."""
