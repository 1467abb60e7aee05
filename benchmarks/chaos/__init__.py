"""Seeded schedules of kills, doubled resumes, replays and database failures, judged by a file of payments."""
