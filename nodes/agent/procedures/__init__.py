"""`follow=True`: a recalled procedure narrows the requests, so that its lookups come first."""
