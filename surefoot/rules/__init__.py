"""The rules that a developer declares: what they mean, whether they are sound, and how they do on past runs."""
