"""Say what happened, from the state alone. No model is asked."""
