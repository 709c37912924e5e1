"""Families that wrap families."""
