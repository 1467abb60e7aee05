"""What `act` does with a call that may run."""
