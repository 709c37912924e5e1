"""Knows a user's functions again, so that a store notices an edit."""
