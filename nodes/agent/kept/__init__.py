"""`Limits(keep_results=True)`: keep long results whole, and let the model read any result again."""
