"""`attachments=`: a further folder of files, for one conversation."""
