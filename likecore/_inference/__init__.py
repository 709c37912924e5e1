"""Intervals and tests, on records of any length."""
