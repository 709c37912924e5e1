"""A fit: climb, diagnose, decide."""
