"""Turns NumPy code into tapes for the core, with exact derivatives."""
