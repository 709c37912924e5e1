"""A model and data become a problem for the core, and records come back."""
