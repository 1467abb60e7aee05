"""What the model is sent: choose the window of history, compose the request, shrink it if need be, and ask."""
