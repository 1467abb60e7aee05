"""The rules that the `guard` node applies. Each is a small function, in the same form as a user's own guard.

A rule takes what it judges and a view of the run. It returns `Ask`, `Reject` or `Stop`, or None to allow.
"""
