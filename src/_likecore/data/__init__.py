"""Samples, batches of them, and their summaries."""
