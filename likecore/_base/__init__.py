"""Errors, immutability, text and threads."""
