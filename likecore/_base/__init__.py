"""Types, checks, immutability, text and threads."""
