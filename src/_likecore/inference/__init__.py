"""Restricted fits, and the tests and intervals that they give."""
