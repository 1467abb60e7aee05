"""Side effects: each starts at most once, and is on record in the thread's ledger."""
