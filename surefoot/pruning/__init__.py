"""`surefoot prune`: delete what is old, and give the space back."""
