"""The published leaderboard: its study, its kept results and its page."""
