"""Draws the samples of a sweep or a bootstrap."""
