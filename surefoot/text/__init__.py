"""Read, clean and compare text that came from outside."""
