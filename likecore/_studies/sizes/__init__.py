"""The search for a sample size."""
