"""Intervals, profiles and the likelihood itself."""
