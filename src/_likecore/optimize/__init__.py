"""Minimisers, written against one objective interface."""
